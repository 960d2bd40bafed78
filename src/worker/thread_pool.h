/*
 * The threads that serve a worker's lanes. Waking a thread on a cold core costs more than most
 * driver calls, so the thread that receives brief requests serves them too, one after the other.
 * There is still a thread for each lane, and nothing waits more than a moment for another request.
 * So one GPU's slow call holds up no other.
 */
#pragma once

#include "model/messages.h"
#include "sources/nvidia/abi/call.h"

/*
 * From now on lanes share threads, and one that has nothing to do calls `receive`, which is to wait
 * for requests and post them. Without this call each lane keeps to a thread of its own. Returns 0,
 * or the error number.
 */
int pool_share(void (*receive)(void));

/* Returns when work has waited too long, and has been given threads. Call it again at once. */
void pool_watch(void);

/*
 * Replaces a request that the lane has not begun. Returns 0, or the error number if the lane is new
 * and its thread cannot be started.
 */
int pool_post(const struct request *request, struct call_trace *trace);

/* For lanes that do not share: asks each to close its session, and says when one has. */
void pool_close_lanes(void);
bool pool_lane_is_idle(unsigned lane);
