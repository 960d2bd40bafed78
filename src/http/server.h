/* A read-only HTTP server that slow or numerous clients cannot starve. */
#pragma once

#include "base/buffer.h"

#define HTTP_PLAIN_TEXT "text/plain; charset=utf-8"

struct event_base;
struct http_server;

/* A rendered body, shared by every response that is still sending it. Gzipped at most once. */
struct http_body;
struct http_body *http_body_new(struct buffer *text); /* takes the text and leaves it empty */
void http_body_release(struct http_body *body);       /* accepts NULL */
struct http_body *http_body_retain(struct http_body *body);
struct http_body *http_body_of(const char *text);
const char *http_body_text(const struct http_body *body);

struct http_response {
    int status;                             /* 200 unless the handler changes it */
    const char *content_type;               /* plain UTF-8 text unless the handler changes it */
    struct http_body *body;                 /* the server releases it */
    const char *header_name, *header_value; /* one more header, or NULL */
    uint64_t ticket;   /* in place of all that: the request waits for http_server_complete */
    const char *query; /* the server sets it, for the handler: what follows "?"; or NULL */
};

/* It may be called twice for one request, and so changes nothing that a client can see. */
typedef void http_handler(void *context, struct http_response *response);

/* Listens on "host:port", ":port" or "[v6]:port". Port 0 picks one. NULL, with *error, if not. */
struct http_server *http_server_new(struct event_base *loop, const char *address,
                                    struct buffer *error);
/* The same on `count` listening sockets, from descriptor 3 on, as systemd passes them. */
struct http_server *http_server_inherit(struct event_base *loop, int count, struct buffer *error);

/* Obeys a web configuration file from now on. Call it before the loop runs, and stop if it fails.
 */
bool http_server_secure(struct http_server *server, const char *path, struct buffer *error);

/* How long a client may take to send a request and to read a response, in place of 10 s each. */
void http_server_allow(struct http_server *server, int64_t request_ns, int64_t response_ns);

void http_server_route(struct http_server *server, const char *path, http_handler *handler,
                       void *context);
/* Answers every request that still waits with this ticket. The caller keeps the body. */
void http_server_complete(struct http_server *server, uint64_t ticket,
                          const struct http_response *response);
const char *http_server_address(const struct http_server *server); /* each, with its real port */
bool http_server_is_local(const struct http_server *server); /* loopback or Unix sockets only */
void http_server_free(struct http_server *server);
