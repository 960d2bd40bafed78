/* What the parts of the simulated CUDA driver share. */
#pragma once

#include "sources/nvidia/abi/cuda_abi.h"
#include "world/world.h"

#define X(symbol, ...) EXPORTED int symbol(__VA_ARGS__);
CUDA_FUNCTIONS(X)
CUDA_WORK_FUNCTIONS(X)
#undef X

struct chip_facts {
    const char *chip;
    int capability; /* 75 for 7.5 */
    int memory_bus_bits, l2_kib;
    int tensor_ops_per_cycle; /* of one SM, in FP16 */
};

const struct chip_facts *chip_facts(const struct gpu *gpu);

/* The result of a call that names this device and writes to `out`. */
int check_device(const void *out, int ordinal);

/* The links that are up on both. */
unsigned shared_nvlinks(const struct gpu *gpu, const struct gpu *peer);
