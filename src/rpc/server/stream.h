/* A stream: the engine runs a watch's rounds, and pushes each to the client. */
#pragma once

#include "rpc/server/command.h"

/* Starts the session's next round, which the call then answers with. */
void stream_start_push(struct call *call);

int64_t stream_due_ns(const struct stream *stream);

void stream_end(struct session *session); /* if it has one */
