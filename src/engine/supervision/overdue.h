/*
 * When a worker's answer is overdue. Time is counted in looks at the worker, not read off a clock,
 * so time in which the engine or the worker did not run counts against nobody.
 */
#pragma once

#include "engine/supervision/internal.h"

enum {
    LOOKS_PER_TIMEOUT = 6,
    MOST_PATIENCE = 16,   /* timeouts, after hangs in a row or slow calls */
    LONGEST_WAITING = 40, /* timeouts for what is known to be slow: initialisation, or a queue */
};

struct suspect {
    struct supervised *gpu;
    enum source source;
};

enum lateness {
    LATE_NOT_YET,
    LATE_SOON,    /* said once, halfway: it is time to ask whether the other GPUs answer */
    LATE_OVERDUE, /* the worker runs, and the call is not known to be waiting its turn */
    LATE_QUEUED,  /* other calls have kept the driver busy for the longest that we wait */
    LATE_SILENT,  /* the worker does not run */
};

static inline const struct call_trace *trace_of(const struct worker *worker, struct suspect suspect)
{
    return &worker->traces[lane_number(suspect.gpu->slot, suspect.source)];
}

int64_t overdue_look_every_ns(const struct supervisor *supervisor);

/* Each hang in a row doubles the looks that are allowed. */
unsigned overdue_patience(unsigned looks, unsigned hangs);

/* Counts one look, and asks the worker for a sign of life before the next. */
void overdue_count_look(struct wait *wait, struct worker *worker, int64_t now_ns);

/* NEVER unless a running worker owes the lane an answer. A call that returns puts it off. */
int64_t overdue_next_look_ns(struct suspect suspect, int64_t now_ns);
enum lateness overdue_look(struct suspect suspect, int64_t now_ns);

/* Whether one of the GPU's lanes has been found in the same call at two looks. */
bool overdue_is_held_up(struct supervised *gpu, int64_t now_ns);
