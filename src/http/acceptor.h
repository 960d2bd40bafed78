/* Meeting each connection that evhttp accepts, a few for each turn of the loop. */
#pragma once

#include "http/clients.h"

struct evhttp_connection;
struct http_acceptor;

struct http_acceptor_host {
    void (*admit)(void *context, struct evhttp_connection *connection); /* before it is read */
    bool (*make_room)(void *context); /* closes a connection, or returns false */
    void *context;
};

struct http_acceptor *http_acceptor_new(struct evhttp *http, struct evconnlistener *listener,
                                        http_stream_maker *make_stream, void *context,
                                        const struct http_acceptor_host *host);
void http_acceptor_free(struct http_acceptor *acceptor);
