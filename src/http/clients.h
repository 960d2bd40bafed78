/* The limits that evhttp lacks: on the number of connections, and on each one's time and input. */
#pragma once

#include "base/util.h"

enum {
    HTTP_MAX_CLIENTS = 128,  /* one more evicts the one that has gone longest without a request */
    HTTP_LIMIT_SECONDS = 10, /* to send a whole request, and again to read the whole response */
    HTTP_MAX_HEADER_BYTES = 16384,
    HTTP_MAX_BODY_BYTES = 4096,
};

struct evconnlistener;
struct evhttp;
struct evhttp_request;
struct http_clients;

/* Watches every connection that `http` takes from `listener`. Free it before `http`. */
struct http_clients *http_clients_new(struct evhttp *http, struct evconnlistener *listener);
void http_clients_free(struct http_clients *clients);

/* Call for each whole request: its client gets new time now, and again once answered. */
void http_clients_note_request(struct http_clients *clients, struct evhttp_request *request);
