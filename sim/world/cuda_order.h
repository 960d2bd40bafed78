/* CUDA's numbering: the reverse of NVML's, narrowed and reordered by CUDA_VISIBLE_DEVICES. */
#pragma once

#include "world/world.h"

struct cuda_order {
    size_t count;
    struct gpu *gpus[MAX_GPUS];
};

/* Fixed at the first call that finds a world, as CUDA reads the variable once. Else NULL. */
const struct cuda_order *cuda_order(void);
