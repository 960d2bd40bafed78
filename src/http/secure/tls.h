/* The server's side of TLS, as a web configuration asks for it. */
#pragma once

#include "http/secure/web_config.h"

struct bufferevent;
struct event_base;
struct tls;

/* The configuration must outlive it. NULL, with *error, on any mistake. */
struct tls *tls_new(const struct web_config *config, struct buffer *error);
void tls_free(struct tls *tls); /* accepts NULL; its streams live on, but verify no more clients */

/* A stream for one client, not yet given a socket; or NULL. */
struct bufferevent *tls_stream_new(struct tls *tls, struct event_base *loop);

/* Whether this very `tls` made the stream. With NULL, whether the stream is plaintext. */
bool tls_owns(const struct tls *tls, struct bufferevent *stream);
