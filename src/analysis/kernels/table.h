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
    int64_t step_calls; /* within the steps */
    double step_ns;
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
};

void kernel_table_read(struct kernel_table *table, const struct run_input *input,
                       struct arena *arena);

/* Fills in `step_calls` and `step_ns`. */
void kernel_table_count_steps(struct kernel_table *table, const struct run_input *input,
                              struct time_span steps);

/* Fills in `activity` and `sm_clock_hz`. */
void kernel_table_fit(struct kernel_table *table, const struct run_input *input);
