/* The socket and the shared traces of one worker process. Nothing here blocks. */
#pragma once

#include "engine/launcher.h"

struct event_base;

/* Gets each reply, or NULL for a malformed one. It may hang up, but not free the link. */
typedef void reply_handler(struct worker *worker, const struct reply *reply, int64_t now_ns);

/* Orders the process from the launcher, and sets the worker's link. False with errno set. */
bool worker_link_spawn(struct worker *worker, struct event_base *loop,
                       const struct launcher *launcher, const char *visible,
                       reply_handler *on_reply);
void worker_link_free(struct worker *worker);

/* The launcher's name for the worker; 0 if it has no link. */
uint32_t worker_link_token(const struct worker *worker);

/* False if the socket is full. Then the worker's queue is flushed once it has room. */
bool worker_link_send(struct worker *worker, const struct request *request);
void worker_link_hang_up(struct worker *worker);
