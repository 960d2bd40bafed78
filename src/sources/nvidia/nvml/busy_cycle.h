/*
 * When not to ask for the energy. The GPU's firmware is busy for up to 15 ms at the same points of
 * every 100 ms, and a call that meets one spins until it is over. A sleep ends as soon, for no CPU.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    BUSY_CYCLE_MS = 100,
    BUSY_LONGEST_MS = 20,
};

/* Starts zeroed. */
struct busy_cycle {
    int64_t believed_until_ns[BUSY_CYCLE_MS]; /* that this millisecond of the cycle is busy */
    int64_t least_cpu_ns;                     /* of any call; 0 before the first */
    bool has_waited;
};

/* How long to sleep before a call: BUSY_LONGEST_MS at most. */
int64_t busy_cycle_wait_ns(struct busy_cycle *cycle, int64_t now_ns);

/* By CPU time, since a call that was preempted or slept at a lock says nothing of the cycle. */
void busy_cycle_learn(struct busy_cycle *cycle, int64_t called_ns, int64_t cpu_ns);
