/* One GPU's run, as the analysis reads it. Here and in the results, NaN is a value not known. */
#pragma once

#include "base/arena.h"

#include <math.h>

/* The quantities that the analysis uses. All are shares of a peak, unless a unit is given. */
enum signal {
    SIGNAL_GRAPHICS,
    SIGNAL_SM,
    SIGNAL_OCCUPANCY,
    SIGNAL_TENSOR,
    SIGNAL_DRAM,
    SIGNAL_FP64,
    SIGNAL_FP32,
    SIGNAL_FP16,
    SIGNAL_PCIE,     /* bytes a second */
    SIGNAL_NVLINK,   /* bytes a second */
    SIGNAL_SM_CLOCK, /* counted cycles a second */
    SIGNAL_COPYING,  /* the share of the time in which data moved and no kernel ran */
    SIGNAL_COUNT
};

struct time_span {
    int64_t start_ns, end_ns;
};

static inline int64_t span_ns(struct time_span span)
{
    return span.end_ns - span.start_ns;
}

struct run_sample {
    int64_t start_ns, end_ns;
    double values[SIGNAL_COUNT];
};

/* A kernel, or a kind of copy. */
struct run_operation {
    const char *name;
    bool is_copy;
};

/* One execution of an operation. */
struct run_launch {
    int64_t start_ns, end_ns; /* 0 <= start_ns <= end_ns */
    size_t operation;
    double bytes; /* of a copy */
    bool in_graph;
};

struct run_input {
    const char *chip;
    int64_t sm_count;        /* 0 if not known */
    double peak_bytes_per_s; /* of the memory; 0 if not known */
    int64_t period_ns;
    struct time_span
        recorded;             /* from the first sample or gap to the last; empty if there is none */
    bool has_start, has_exit; /* whether the run begins, and ends, with a program's own */
    bool misses_launches;     /* the program may have run more than was traced */
    const struct run_operation *operations;
    size_t operation_count;

    /* Two streams, each in order of start. Samples do not overlap. */
    void *context;
    void (*restart)(void *context);
    bool (*next_sample)(void *context, struct run_sample *out);
    bool (*next_launch)(void *context, struct run_launch *out);
};
