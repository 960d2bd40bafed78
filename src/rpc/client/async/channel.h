/* The client in an event loop, which it never blocks, whatever the engine does. */
#pragma once

#include "rpc/client/client.h"

struct event_base;
struct channel;

/*
 * The reply is lent. It is NULL for a refusal or a failure, which channel_client describes; after a
 * failure the channel is closed. The handler may send or close, but not open or free.
 */
typedef void channel_handler(void *context, const struct rpc_reply *reply);

struct channel *channel_new(struct event_base *loop, channel_handler *handler, void *context);
void channel_free(struct channel *channel); /* accepts NULL */

/* The path is as for client_connect. A frozen engine still takes connections, up to its backlog. */
enum client_outcome channel_open(struct channel *channel, const char *path);

/* The same for another host, as client_connect_remote. `on_end` gets the handler's context. */
void channel_dial(struct channel *channel, const char *address,
                  void (*on_end)(void *context, enum client_outcome outcome));
void channel_close(struct channel *channel);
const struct client *channel_client(const struct channel *channel);

/* The reply has no time limit. */
void channel_send(struct channel *channel, const struct rpc_request *request);

/* For use before the loop runs: waits for one step of progress. False if the deadline came. */
bool channel_wait(struct channel *channel, int64_t deadline_ns);
