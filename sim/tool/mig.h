/* A GPU's MIG layout: an array of instances, or null for MIG off. */
#pragma once

#include "tool/place.h"
#include "world/world.h"

/* Changes nothing if the layout is bad. New loads start at `at_ns`. Writers must take turns. */
bool apply_layout(const struct place *layout, struct gpu *gpu, int64_t at_ns);
