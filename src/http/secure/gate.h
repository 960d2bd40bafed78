/* Who gets an answer, by a web configuration that may change. While it has a mistake, nobody. */
#pragma once

#include "base/buffer.h"

struct bufferevent;
struct event_base;
struct evhttp_request;
struct gate;
struct web_list;

enum gate_verdict {
    GATE_HANG_UP,
    GATE_UNDECIDED, /* ask again after on_checked */
    GATE_UNAUTHORIZED,
    GATE_TOO_MANY,
    GATE_OPEN,
};

/* Whether gate_new would take the file now. */
bool gate_check(const char *path, struct buffer *error);

/* The path must outlive it. NULL, with *error, on any mistake. */
struct gate *gate_new(struct event_base *loop, const char *path, void (*on_checked)(void *context),
                      void *context, struct buffer *error);
void gate_free(struct gate *gate); /* accepts NULL */

/* A stream for a new client, or NULL if the client must be turned away. */
struct bufferevent *gate_stream_new(struct gate *gate, struct event_base *loop);
enum gate_verdict gate_judge(struct gate *gate, struct evhttp_request *request);

/* The configured headers, for a request that has just been judged and is to be answered. */
const struct web_list *gate_headers(const struct gate *gate);
