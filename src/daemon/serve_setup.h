/* What the options of `serve` mean for its engine: its driver, settings and first fields. */
#pragma once

#include "config/counters_file.h"
#include "config/serve_options.h"
#include "engine/engine.h"

#define HOST_ROOT_VARIABLE "WARPGAUGE_HOST_ROOT"

struct fault_table;

/* NULL for "none", as for a flag that was not given. */
const char *unless_none(const char *value);

/* Sets the environment that workers inherit, and *faults if they may be injected. */
bool serve_prepare_driver(const struct serve_options *options, struct fault_table **faults,
                          struct buffer *error);

struct engine_settings serve_engine_settings(const struct serve_options *options);

/* NULL after a mistake, which has been logged or is in *error. */
struct counters *serve_first_counters(const struct serve_options *options, struct buffer *error);

/* Call it after giving up capabilities: a thread that is started before would keep them. */
struct health_service *serve_start_health(struct event_base *loop, struct engine *engine,
                                          const struct serve_options *options, bool is_private);
