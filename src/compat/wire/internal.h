/* What the server, its listeners and its connections share. */
#pragma once

#include "compat/wire/call.h"
#include "compat/wire/trust.h"
#include "store/ring.h"

struct evbuffer;

struct wire_server {
    struct control *control;
    struct trust trust;
    struct wire_listener *listener;   /* or NULL */
    LIST_HEAD(, wire_client) clients; /* the newest first */
    struct wire_diag *diag;           /* or NULL */
    uint32_t connections_made;
    bool has_started;

    /* Of the clients that are not operators. */
    size_t held_bytes;
    int64_t rest_until_ns;
    struct event *turn;
    TAILQ_HEAD(, wire_connection) queue;

    LIST_HEAD(, wire_watches) watches;
    struct history_budget operators_history, others_history;
    int64_t told_us, stamped_us; /* the latest time given as the present, and to a sample */
};

struct wire_peer {
    enum wire_origin origin;
    int64_t asker;
    bool owns_engine; /* when it leaves, the loop is ended */
    char name[64];
};

/* server.c */
struct wire_peer wire_peer_of_user(struct peer user);

/* listener.c: it takes over the descriptor. */
struct wire_listener *wire_listener_new(struct wire_server *server, int fd);
void wire_listener_free(struct wire_listener *listener); /* accepts NULL */

/* connection.c: it takes over the descriptor, and empties `early`, which may be NULL. */
void wire_connection_add(struct wire_server *server, int fd, const struct wire_peer *peer,
                         struct evbuffer *early);
void wire_connection_drop(struct wire_connection *connection);
wire_handler wire_handle_switch;
void wire_serve_queue(struct wire_server *server);

/* dispatch.c: the call has its client, its command and a body of that command's size. */
int wire_dispatch(struct wire_call *call);
void wire_client_end(struct wire_client *client);
