/* Everything that can be worked out from one GPU's run. It reads no clock and does no I/O. */
#pragma once

#include "analysis/time/breakdown.h"
#include "analysis/time/steps.h"

struct run_verdict {
    const char *kind; /* public: idle, copies, host, tensor, memory, ... */
    const char *text;
    bool rests_on[SIGNAL_COUNT];
};

struct run_finding {
    const char *kind, *evidence, *advice;
    double gain_ns;      /* the most that fixing it could save */
    double gain_share;   /* that, as a share of `gain_of` */
    const char *gain_of; /* public: work or run */
};

struct run_analysis {
    struct arena arena;
    const struct run_input *input;
    bool traced; /* the program's launches are all known, and the time is divided by them */
    struct kernel_table table;
    struct run_phases phases;
    struct run_steps steps;
    struct time_breakdown breakdown;
    struct throughput throughput; /* of the work */
    const char *assumption;       /* about the number format, for the FLOP/s; or NULL */
    struct run_verdict verdict;
    ARRAY_OF(struct run_finding) findings; /* those of the work first, by their gain */
};

/* It reads the input several times. The input must outlast it. */
struct run_analysis *analysis_new(const struct run_input *input);
void analysis_free(struct run_analysis *analysis); /* accepts NULL */
