/* Stops an exporter whose configuration requires labels from a source that never becomes usable. */
#pragma once

#include "config/serve_options.h"

struct event_base;
struct required_sources;

/*
 * Looks until each has been usable once. If one has not within `patience_ns`, it writes why to
 * *error and breaks the loop. NULL if none is required. The options must outlive it.
 */
struct required_sources *required_sources_new(struct event_base *loop,
                                              const struct serve_options *options,
                                              int64_t patience_ns, struct buffer *error);
void required_sources_free(struct required_sources *sources); /* accepts NULL */
