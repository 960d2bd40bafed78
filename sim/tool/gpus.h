/* The entries of a scenario's "gpus" array. */
#pragma once

#include "tool/place.h"
#include "world/world.h"

/* How many GPUs the array describes. */
bool count_gpus(const struct place *gpus, unsigned *out);

/* Fills a world that has that many, and chooses its driver. */
bool read_gpus(const struct place *gpus, struct world *world);
