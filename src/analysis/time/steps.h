/* The step that a program repeats. */
#pragma once

#include "analysis/distribution.h"
#include "analysis/time/phases.h"

enum {
    FEWEST_STEPS = 4,
    SLOWEST_STEPS = 5,
};

struct run_step {
    int64_t number; /* from 1 */
    struct time_span span;
};

/* A step lasts from one mark to the next, so a program's last one is not counted. */
struct run_steps {
    int64_t count;         /* 0 if nothing repeats */
    const char *found_by;  /* public: kernels, counters or pauses */
    struct time_span span; /* of all of them */
    double mean_ns, p5_ns, median_ns, p95_ns;
    struct run_step slowest[SLOWEST_STEPS]; /* the slowest first; a number of 0 ends the list */
    struct run_step typical;                /* one whose length is near the median */
};

void steps_find(struct run_steps *steps, const struct run_input *input, bool traced,
                const struct activity_track *track, const struct run_phases *phases);

/* What the ways of finding a step fill in. Starts zeroed. */
struct step_marks {
    struct run_steps *steps;
    int64_t count, last_ns;
    struct distribution lengths;
};

void steps_mark(struct step_marks *marks, int64_t time_ns);

/* Marks each launch of a kernel that runs once a step, if there is one. */
void steps_mark_by_kernel(struct step_marks *marks, const struct run_input *input,
                          struct time_span main);

/* Marks each return of a pattern in the activity. Pauses over `stall_ns` may be no part of it. */
void steps_mark_by_pattern(struct step_marks *marks, const struct activity_track *track,
                           const struct run_phases *phases, double stall_ns);
