/*
 * A scraper sends the same bytes on its connection every time. Once evhttp has understood them,
 * they are answered without it, which saves a fifth of a scrape's CPU.
 */
#pragma once

#include "http/server.h"

struct evbuffer;
struct evhttp_request;

/* One for each connection. Starts zeroed. */
struct http_repeat {
    bool is_between;       /* nothing is half read or half answered */
    struct buffer request; /* empty unless the last came whole and alone, between two others */
    http_handler *handler; /* NULL unless those bytes can be answered again */
    void *context;
    bool accepts_gzip;
    struct evbuffer *unsent; /* of an answer that the socket did not take whole; or NULL */
};

/* Call whenever bytes arrive. True if they were answered, and are gone from `input`. */
bool http_repeat_answer(struct http_repeat *repeat, struct evbuffer *input, int fd);

/* Call for each request that evhttp has read. True if its answer was begun, and is now left to
 * evhttp; the connection may then be gone. */
bool http_repeat_finish(struct http_repeat *repeat, struct evhttp_request *request);

/* Call before answering a request for which only its bytes and that handler matter. */
void http_repeat_learn(struct http_repeat *repeat, struct evhttp_request *request,
                       http_handler *handler, void *context);

void http_repeat_free(struct http_repeat *repeat);
