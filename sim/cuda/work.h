/* How long kernels and copies take, and what the counters show meanwhile. */
#pragma once

#include "world/world.h"

/* A kernel is known by its name alone: no PTX is run. */
struct cuda_kernel {
    const char *name;
    enum quantity unit;      /* what limits it */
    double efficiency;       /* the share of that unit's peak that it reaches */
    double cycles_per_round; /* for each block; 0 for a kernel without a loop */
    size_t bytes_per_thread; /* the memory that it touches */
};

struct launch {
    unsigned blocks, threads_per_block;
    uint32_t rounds;
};

struct cuda_kernel *work_find_kernel(const char *name); /* NULL if there is none */
struct phase work_of_kernel(const struct gpu *gpu, const struct cuda_kernel *kernel,
                            const struct launch *launch);

/* `direction` is Q_PCIE_TX or Q_PCIE_RX. */
struct phase work_of_copy(const struct gpu *gpu, enum quantity direction, size_t bytes);
