/*
 * A host engine never attaches. So if its socket's file has been deleted and another engine has
 * taken the place, it asks that one to give way, and leaves if the answer is no.
 */
#pragma once

#include "base/buffer.h"

struct control_server;
struct event_base;
struct reclaim;

/* The server must be listening. To leave, it says why in *error and ends the loop. */
struct reclaim *reclaim_new(struct event_base *loop, struct control_server *server,
                            struct buffer *error);
void reclaim_free(struct reclaim *reclaim); /* accepts NULL */
