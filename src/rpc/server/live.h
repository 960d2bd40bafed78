/* The readings that the web page polls. */
#pragma once

#include "rpc/server/command.h"

/* A publisher that has them. The options' `process_names` must not be NAMES_AUTO. */
struct publisher *live_publisher_new(struct control *control, const struct serve_options *options,
                                     struct counters *counters);
