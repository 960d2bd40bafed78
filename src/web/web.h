/* The page at /, its files, and the live readings that it polls. */
#pragma once

#include "config/serve_options.h"

struct control;
struct http_server;
struct web;

/* Adds the routes. Free it after the server, and before the control and the engine. */
struct web *web_new(struct http_server *server, const struct control *control,
                    const struct serve_options *options);
void web_free(struct web *web);
