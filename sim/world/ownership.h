/* One owner for each GPU's counters. It is a file lock, so it lapses when the owner dies. */
#pragma once

#include "world/world.h"

/* Returns a claim for counters_release, or -1 with errno: EAGAIN if they have an owner. */
int counters_claim(int world_fd, struct gpu *gpu);
void counters_release(struct gpu *gpu, int claim);
bool counters_are_owned(int world_fd, const struct gpu *gpu);
