/* One blocking GET by libevent's client, with limits. It runs an event loop of its own. */
#pragma once

#include "base/buffer.h"

struct bufferevent;

struct http_get {
    const char *host; /* a name, or an address without brackets */
    uint16_t port;
    const char *path, *accept;
    const char *token; /* or NULL */
    int64_t deadline_ns;
    int stop_fd;         /* the wait ends when this is readable; or -1 */
    struct buffer *body; /* gets at most 16 MiB */

    /* The caller makes these, and http_get_finish frees them. The resolver may be NULL. */
    struct event_base *loop;
    struct evdns_base *resolver;

    struct evhttp_connection *connection;
    struct evhttp_request *message; /* libevent frees it as the transfer ends */
    int status;                     /* 0 unless a whole reply came */
    bool ended, too_large, malformed;
};

/* Takes the stream, which is not yet connected. False, with an error, if it is NULL or fails. */
bool http_get_start(struct http_get *get, struct bufferevent *stream, struct buffer *error);
void http_get_await(struct http_get *get);
void http_get_explain(const struct http_get *get, struct buffer *error); /* a status of 0 */
void http_get_finish(struct http_get *get);

/* All of those, over a connected socket that does not block. It closes the socket. */
void http_get_over(struct http_get *get, int fd, struct buffer *error);
