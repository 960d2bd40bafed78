/* One name of a list of metrics, and the counters that stand for it on a chip. */
#pragma once

#include "base/buffer.h"
#include "sources/nvidia/catalog/catalog.h"
#include "sources/nvidia/sampler/recipes.h"
#include "tools/capture/capture.h"

#define FASTEST_CLOCK_HZ 1e10

struct metric_choice {
    struct capture_metric metric;
    struct recipe recipe; /* with no role, the metric's name is its one counter */
    double peak;          /* the most that can be true, or 0 */
};

/*
 * For a role, a DCGM profiling field or a catalog metric that can be sampled alone. *catalog starts
 * NULL, is opened if need be, and is the caller's to free. On failure `error` has the cause.
 */
enum status metric_choice_resolve(const char *name, const struct chip *chip,
                                  struct catalog **catalog, struct metric_choice *out,
                                  struct buffer *error);
