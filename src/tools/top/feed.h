/* The engine's pushed rounds, for a screen that must never wait for them. */
#pragma once

#include "tools/common/connect.h"

#include <poll.h>

/* The longest that the screen may leave between two calls of feed_update. */
#define FEED_UPDATE_NS SECOND

struct top_feed {
    struct engine_link link;
    const char *socket;  /* NULL for the usual places */
    scalar_array gpus;   /* as from gpu_names */
    int64_t interval_ns; /* the engine may lengthen it */

    struct rpc_reply latest; /* its status has only the chosen GPUs */
    bool is_current;         /* if not, its readings have been removed */
    char error[512];         /* why there are no readings; or empty */

    /* Private. */
    enum feed_phase {
        FEED_CLOSED,
        FEED_ASKING,
        FEED_STREAMING,
    } phase;
    int64_t due_ns; /* of the next reply, or of the next try to connect */
    int64_t looked_ns;
};

/* These two wait for the engine, and print why they fail. The second sets `latest`. */
bool feed_watch(struct top_feed *feed);
bool feed_await_status(struct top_feed *feed, int64_t longest_ns);

/* Call it after those two. */
void feed_start_stream(struct top_feed *feed);

/* Takes what has come, and reconnects if need be. Returns whether there is a new round. */
bool feed_update(struct top_feed *feed);

/* What to wait for before the next update. */
struct pollfd feed_pollfd(const struct top_feed *feed);
