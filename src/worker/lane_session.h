/* A lane as its worker sees it: a source that is open or closed, and carries out requests. */
#pragma once

#include "model/messages.h"
#include "sources/nvidia/abi/call.h"

struct lane_session {
    struct call_trace *trace;
    void *state; /* the source's, or NULL while it is closed */
};

/* Any thread may call it, but only one at a time. The reply goes straight to the engine. */
void lane_session_serve(struct lane_session *session, const struct request *request);

void send_reply(const struct reply *reply);
