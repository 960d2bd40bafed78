/* Every vendor call leaves a trace, so that a hang or a crash can be pinned on a GPU and a call. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Lives in memory that the engine shares: it must be readable when the worker is not. */
struct call_trace {
    _Atomic int64_t started_ns; /* of the latest call */
    _Atomic bool inside, crashed;
    _Atomic bool waiting; /* the call is meant to block */
    char name[53];
};

/* From now on this thread's calls are recorded in *trace. */
void call_trace_into(struct call_trace *trace);

void call_enter(const char *name);
int call_leave(int result); /* returns its argument */
const char *call_last_name(void);

/* Goes around a call that waits for something to happen. */
void call_mark_waiting(bool waiting);

/* For a signal handler. */
void call_mark_crashed(void);
