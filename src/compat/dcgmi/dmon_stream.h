/* Waiting for the rounds that the engine pushes, and for whatever else ends dmon. */
#pragma once

#include "compat/dcgmi/verb.h"

struct dmon_stream {
    struct client *client;
    int64_t delay_ms;
    int interrupts; /* a signalfd */
    bool skips_next;
};

enum dmon_event {
    DMON_ROUND, /* the caller frees the reply, which has readings */
    DMON_INTERRUPTED,
    DMON_NO_READER,
    DMON_FAILED, /* the client has the error */
};

/* The client has its watch. From here on, SIGINT does not end the process. */
struct dmon_stream dmon_stream_open(struct client *client, int64_t delay_ms);
void dmon_stream_close(struct dmon_stream *stream);

/* Any other request ends the stream. This takes it up again, with the next round. */
void dmon_stream_resume(struct dmon_stream *stream);

enum dmon_event dmon_stream_next(struct dmon_stream *stream, struct rpc_reply *reply);
