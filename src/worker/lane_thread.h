/* A thread for each lane, so that one GPU's slow call holds up no other. */
#pragma once

#include "model/messages.h"
#include "sources/nvidia/abi/call.h"

struct lane_thread;

/* NULL, with the reason, if a limit of the process forbids it. */
struct lane_thread *lane_thread_start(enum source source, struct call_trace *trace,
                                      struct reason *why);

/* Replaces a request that the thread has not begun. The reply goes straight to the engine. */
void lane_thread_post(struct lane_thread *thread, const struct request *request);

/* Asks it to close its session; lane_thread_is_idle says when it has. */
void lane_thread_close(struct lane_thread *thread);
bool lane_thread_is_idle(struct lane_thread *thread);

void send_reply(const struct reply *reply);
