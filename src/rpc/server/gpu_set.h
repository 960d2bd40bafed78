/* The GPUs that a request names. */
#pragma once

#include "engine/engine.h"

#include <jansson.h>

struct gpu_set {
    bool all; /* those that appear later too */
    bool has[MAX_GPUS];
};

/* `names` is an array of numbers, UUIDs and bus ids, or NULL for all. */
bool gpu_set_parse(const struct engine *engine, const json_t *names, struct gpu_set *out,
                   struct buffer *error);

struct selector gpu_set_selector(const struct gpu_set *set);
