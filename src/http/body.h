/* Sending a shared body, plain or gzipped. */
#pragma once

#include "http/server.h"

struct evbuffer;

/* Whether an Accept-Encoding value, which may be NULL, allows gzip. */
bool http_accepts_gzip(const char *accept_encoding);

/* Adds the body by reference: it lives until `out` has sent it. Returns whether it is gzipped. */
bool http_body_attach(struct http_body *body, bool want_gzip, struct evbuffer *out);
