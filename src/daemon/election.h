/*
 * Whether an exporter attaches or collects. The node's engine is whoever holds the control socket:
 * the kernel keeps that for a frozen process and frees it when the process ends. So an exporter
 * claims the socket first, and starts an engine only if it has got it or could never have it.
 */
#pragma once

#include "daemon/relay.h"
#include "rpc/server/server.h"

struct election;

struct election_user {
    /* Takes over the listener, which may be NULL. Returns NULL if no engine could be started. */
    struct control_server *(*start_collecting)(void *context, struct listener *claimed);
    void (*stop_collecting)(void *context);
    void *context;
};

/* Waits a few seconds at most for the first outcome. NULL if an engine failed to start. */
struct election *election_new(struct event_base *loop, const struct serve_options *options,
                              struct relay *relay, const struct election_user *user);
void election_free(struct election *election); /* accepts NULL */
