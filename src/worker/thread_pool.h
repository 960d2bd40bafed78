/*
 * The threads that serve a worker's lanes. Waking a thread on a cold core costs more than most
 * driver calls, so brief requests follow each other on one thread. There is still a thread for each
 * lane, and a request waits only a moment for another. So one GPU's slow call holds up no other.
 */
#pragma once

#include "model/messages.h"
#include "sources/nvidia/abi/call.h"

/* When the descriptor that it returns is readable, call pool_hurry. -1 with errno on failure. */
int pool_init(void);

/*
 * Replaces a request that the lane has not begun. Call pool_start after the last of a batch.
 * Returns 0, or the error number if the lane is new and its thread cannot be started.
 */
int pool_post(const struct request *request, struct call_trace *trace);
void pool_start(void);

/* Gives a thread to every request that waits. */
void pool_hurry(void);

/* Asks every lane to close its session; pool_lane_is_idle says when one has. */
void pool_close_lanes(void);
bool pool_lane_is_idle(unsigned lane);
