/* Giving a running GPU the faults that show in its fields, and resetting it. */
#pragma once

#include "world/world.h"

/* False if the GPU has no room for another fixed field. */
bool gpu_set_field(struct gpu *gpu, unsigned id, int64_t value);

/* As nvidia-smi --gpu-reset: energy starts again, and what a reset cures is gone. */
void gpu_reset(struct gpu *gpu, int64_t now_ns);
