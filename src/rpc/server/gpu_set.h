/* The GPUs that a request names. */
#pragma once

#include "base/optional.h"
#include "engine/engine.h"

struct gpu_set {
    bool all; /* those that appear later too */
    bool has[MAX_GPUS];
};

/* The names are numbers, UUIDs and bus ids. No name means all. */
bool gpu_set_parse(const struct engine *engine, const scalar_array *names, struct gpu_set *out,
                   struct buffer *error);

struct selector gpu_set_selector(const struct gpu_set *set);
