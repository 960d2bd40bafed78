/* The connected clients: their requests, one at a time each, and the limits on them. */
#pragma once

#include "rpc/server/command.h"

struct connections;

struct connections *connections_new(struct control *control);
void connections_free(struct connections *connections);

/* Takes over the descriptor. When an `owner` leaves, the loop is ended. */
void connections_add(struct connections *connections, int fd, struct peer peer, bool owner);

/* The same for a process that the engine starts: an operator, which may take its time. */
void connections_add_helper(struct connections *connections, int fd);
