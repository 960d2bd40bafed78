/* How long kernels and copies take, and what the counters show meanwhile. */
#pragma once

#include "sources/nvidia/loads/arithmetic.h"
#include "world/world.h"

/* After this long, one arithmetic kernel counts as a sustained load. */
#define SUSTAINED_NS INT64_C(250000000)

/* A kernel of the self-test, which has no result. */
struct plain_kernel {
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

const struct plain_kernel *work_find_kernel(const char *name); /* NULL if there is none */
struct phase work_of_kernel(const struct gpu *gpu, const struct plain_kernel *kernel,
                            const struct launch *launch);

/* `direction` is Q_PCIE_TX or Q_PCIE_RX. */
struct phase work_of_copy(const struct gpu *gpu, enum quantity direction, size_t bytes);
struct phase work_of_peer_copy(const struct gpu *gpu, const struct gpu *peer,
                               enum quantity direction, size_t bytes);

struct phase work_of_sweep(const struct gpu *gpu, double read_and_written);

/* `loaded_ns` is how long this kernel has been running already. */
struct phase work_of_pipe(const struct gpu *gpu, enum pipe pipe, double ops_per_sm,
                          int64_t loaded_ns);
