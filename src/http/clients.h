/* The limits that evhttp lacks: on the number of connections, and on each one's time and input. */
#pragma once

#include "base/util.h"

enum {
    HTTP_MAX_CLIENTS = 128,  /* one more evicts the idlest of the address that has most */
    HTTP_LIMIT_SECONDS = 10, /* to send a whole request, and again to read the whole response */
    HTTP_MAX_HEADER_BYTES = 16384,
    HTTP_MAX_BODY_BYTES = 4096,
    HTTP_MAX_LINES = 256, /* received and not yet answered */
};

struct bufferevent;
struct evconnlistener;
struct event_base;
struct evhttp;
struct evhttp_request;
struct http_clients;
struct http_repeat;

/* Makes the stream of a new client; NULL turns the client away. */
typedef struct bufferevent *http_stream_maker(struct event_base *loop, void *context);

/* Watches every connection that `http` takes from `listener`. Free it before `http`. */
struct http_clients *http_clients_new(struct evhttp *http, struct evconnlistener *listener,
                                      http_stream_maker *make_stream, void *context);
void http_clients_free(struct http_clients *clients);

/* In place of HTTP_LIMIT_SECONDS: the time to send a request, and the time to read a response. */
void http_clients_allow(struct http_clients *clients, int64_t request_ns, int64_t response_ns);

/* Call for each whole request: its client gets new time now, and again once answered.
 * False if the client is not one of these. */
bool http_clients_note_request(struct http_clients *clients, struct evhttp_request *request);

/* That of a noted request's client. */
struct http_repeat *http_clients_repeat(struct http_clients *clients,
                                        struct evhttp_request *request);

/* Two things to do with a noted request instead of answering it. */
void http_clients_hang_up(struct http_clients *clients, struct evhttp_request *request);
void http_clients_park(struct http_clients *clients, struct evhttp_request *request,
                       uint64_t ticket);

/* Hands back those parked with the ticket: first from the addresses with fewest, then the oldest.
 */
size_t http_clients_unpark(struct http_clients *clients, uint64_t ticket,
                           struct evhttp_request *requests[HTTP_MAX_CLIENTS]);
