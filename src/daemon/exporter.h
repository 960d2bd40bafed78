/* An exporter: a counters file and the HTTP routes, over an engine in this process or another. */
#pragma once

#include "rpc/server/live.h"
#include "rpc/server/server.h"

struct exporter;
struct http_server;

struct exporter_host {
    struct event_base *loop;
    struct http_server *http; /* or NULL */
    bool may_attach;
    /* Takes over the listener, which may be NULL. Returns NULL if no engine could be started. */
    struct control_server *(*start_engine)(void *context, struct listener *claimed);
    void (*stop_engine)(void *context); /* in favour of another; it may be started again */
    void *context;
};

/* Takes the counters. The options must outlive it; NULL if its engine could not be started. */
struct exporter *exporter_new(const struct exporter_host *host, struct serve_options *options,
                              struct counters *counters);
void exporter_free(struct exporter *exporter); /* accepts NULL; before its engine */

/* Reads the counters again. A file with a mistake leaves everything as it is. */
void exporter_reload(struct exporter *exporter);
