/* Every vendor call leaves a trace, so that a hang or a crash can be pinned on a GPU and a call. */
#pragma once

#include "base/clock.h"

#include <stdatomic.h>

/* Longer than a thread takes to pick up a lock that another has dropped. */
#define CALL_GAP_NS (10 * MS)

/*
 * Lives in memory that the engine shares: it must be readable when the worker is not. Calls that
 * are meant to block count only in `started_ns`.
 */
struct call_trace {
    _Atomic int64_t started_ns;           /* of the latest call */
    _Atomic int64_t returned_ns, took_ns; /* of the latest that has returned */
    /* The longest recent call. It is remembered for as long again as it took. */
    _Atomic int64_t longest_ns, longest_until_ns;
    /*
     * The start of the latest call that began a gap after the process's last return, and was the
     * next to return. No call that was older can have been waiting for a lock that all share.
     */
    _Atomic int64_t found_free_ns;
    _Atomic bool inside, crashed;
    _Atomic bool waiting; /* the call is meant to block */
    _Atomic bool leaving; /* the process is ending by its own code, not a library's */
    char name[52];
};

/* Records a return. `previous_ns` is that of the process's last return, on whichever thread. */
void call_trace_return(struct call_trace *trace, int64_t previous_ns, int64_t now_ns);

/* From now on this thread's calls are recorded in *trace, or with NULL not at all. */
void call_trace_into(struct call_trace *trace);

void call_enter(const char *name);
int call_leave(int result); /* returns its argument */
const char *call_last_name(void);

/* Goes around a call that waits for something to happen. */
void call_mark_waiting(bool waiting);

/* For a signal handler. */
void call_mark_crashed(void);
