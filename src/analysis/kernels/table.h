/* A row for each kernel and each kind of copy, over all its launches. */
#pragma once

#include "analysis/kernels/throughput.h"
#include "analysis/time/uses.h"

enum estimate_status {
    ESTIMATE_NO_SAMPLES,
    ESTIMATE_KNOWN,
    ESTIMATE_NOT_RECORDED,
    ESTIMATE_TOO_SHORT,
    ESTIMATE_INSEPARABLE,
    ESTIMATE_UNEVEN,
    ESTIMATE_TOO_MANY,
};

struct estimate {
    enum estimate_status status;
    double value, uncertainty; /* NaN unless it is known */
};

const char *estimate_reason(enum estimate_status status); /* public; NULL for a known one */
const char *estimate_explanation(enum estimate_status status);

/* The signals that are worked out for each kernel. */
enum {
    FIRST_FITTED = SIGNAL_SM,
    AFTER_FITTED = SIGNAL_FP16 + 1,
};

struct kernel_row {
    const char *traced_name, *full_name, *name;
    bool is_copy;
    int64_t calls, graph_calls, shortest_ns, longest_ns;
    double total_ns, bytes;
    struct estimate activity[AFTER_FITTED];
    double sm_clock_hz;
    struct kernel_limit limit;
    struct throughput throughput;
};

typedef ARRAY_OF(struct kernel_row *) kernel_row_array;

struct kernel_table {
    struct kernel_row *rows;          /* by operation */
    kernel_row_array kernels, copies; /* those that ran, the longest first */
    int64_t calls, graph_calls;       /* of kernels */
    double total_ns;
    bool fits_poorly; /* the kernels explain the samples so badly that their figures are in doubt */
};

void kernel_table_read(struct kernel_table *table, const struct run_input *input,
                       struct arena *arena);

/* Fills in `activity`, `sm_clock_hz` and `fits_poorly`. */
void kernel_table_fit(struct kernel_table *table, const struct run_input *input);
