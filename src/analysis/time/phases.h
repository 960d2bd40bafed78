/* Telling start-up, work, stalls and exit apart. docs/guides/reports.md gives the rules. */
#pragma once

#include "analysis/time/track.h"

enum phase_kind {
    PHASE_STARTUP,
    PHASE_WORK,
    PHASE_STALL,
    PHASE_EXIT,
    PHASE_KINDS
};

struct run_phase {
    enum phase_kind kind;
    struct time_span span;
    int64_t work_before_ns;
};

struct run_pause {
    struct time_span span;
    double idle_ns; /* less than its length where samples are missing */
};

struct run_phases {
    struct time_span whole;
    struct time_span main;             /* between start-up and exit */
    ARRAY_OF(struct run_pause) pauses; /* within `main`, in order */
    ARRAY_OF(struct run_phase) list;   /* in order, and together the whole run */
    int64_t total_ns[PHASE_KINDS], stalls;
};

/* Finds `main` and its pauses. */
void phases_trim(struct run_phases *phases, const struct activity_track *track,
                 const struct run_input *input, struct arena *arena);

/* The idle time above which a pause is a stall. `steps` is the number of steps in `main`, or 0. */
double phases_stall_threshold_ns(const struct run_phases *phases, const struct run_input *input,
                                 int64_t steps);

/* Then makes the list. */
void phases_divide(struct run_phases *phases, const struct run_input *input, int64_t steps,
                   struct arena *arena);

/* How much of a span belongs to the work. */
int64_t phases_work_ns(const struct run_phases *phases, struct time_span span);

const char *phase_name(enum phase_kind kind);
