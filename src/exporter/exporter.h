/* The exporter: the counters file as a watch, and the HTTP routes that show it. */
#pragma once

#include "config/counters_file.h"
#include "config/serve_options.h"
#include "engine/engine.h"

struct exporter;
struct http_server;

/* The counters that the options name. Logs every warning and mistake; NULL after a mistake. */
struct counters *exporter_read_counters(const struct serve_options *options);

/* Takes the counters. `on_watch` is told of the watch now and after each reload. */
struct exporter *exporter_new(struct event_base *loop, struct engine *engine,
                              const struct serve_options *options, struct counters *counters,
                              void (*on_watch)(void *context, const struct watch *watch),
                              void *context);
void exporter_free(struct exporter *exporter);

void exporter_add_routes(struct exporter *exporter, struct http_server *server);

/* Reads the counters again. A file with a mistake leaves everything as it is. */
void exporter_reload(struct exporter *exporter);
