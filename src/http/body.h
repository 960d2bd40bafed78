/* Sending a shared body, plain or gzipped. */
#pragma once

#include "http/server.h"

#include <sys/uio.h>

struct evbuffer;

/* Whether an Accept-Encoding value, which may be NULL, allows gzip. */
bool http_accepts_gzip(const char *accept_encoding);

/* The bytes to send of a body, or of NULL. Clears *gzipped if they are plain after all. */
struct iovec http_body_content(struct http_body *body, bool *gzipped);

/* Call for each sending: the body's own file with that head and content once they are in demand,
 * or else -1. */
int http_body_file(struct http_body *body, const struct buffer *head, struct iovec content);

/* Adds that content by reference: the body lives until `out` has sent it. */
void http_body_attach(struct http_body *body, struct iovec content, struct evbuffer *out);
