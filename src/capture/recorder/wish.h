/* One name of a list of metrics, and the counters that stand for it on a chip. */
#pragma once

#include "base/buffer.h"
#include "capture/capture.h"
#include "catalog/catalog.h"
#include "sampler/recipes.h"

struct wish {
    struct capture_metric metric;
    struct recipe recipe; /* with field 0, the metric's name is its one counter */
    double peak;          /* the most that can be true, or 0 */
};

/*
 * For a role, a DCGM profiling field or a catalog metric that can be sampled alone. *catalog starts
 * NULL, is opened if need be, and is the caller's to free. On failure `error` has the cause.
 */
enum status wish_resolve(const char *name, const struct chip *chip, struct catalog **catalog,
                         struct wish *out, struct buffer *error);
