/* A GPU's primary context. One thread uses them all. */
#pragma once

#include "cuda/cells.h"
#include "cuda/devices.h"
#include "cuda/queue.h"

struct cuda_context {
    uint32_t device; /* see observer_device */
    struct gpu *gpu; /* NULL once it has been released */
    unsigned retained;
    struct queue queue;
    struct allocation *allocations;
    struct cells cells;
    struct owned_block *owned;
    bool reaches[MAX_GPUS]; /* by the peer's index */
    bool faulted, hung;
    uint64_t waits; /* for events */

    const struct cuda_kernel *last_kernel;
    int64_t last_kernel_ns; /* how long it has run with no other between */
    uint64_t wrong_sm_results;
};

extern struct cuda_context *current_context;

/* The result of a call that needs a context. */
static inline int check_context(bool arguments_are_valid)
{
    if (current_context == NULL || current_context->gpu == NULL)
        return CUDA_INVALID_CONTEXT;
    if (current_context->faulted)
        return CUDA_ILLEGAL_ADDRESS;
    return arguments_are_valid ? CUDA_OK : CUDA_INVALID_VALUE;
}

/* Zeroed memory that lasts as long as the current context. */
void *context_own(size_t bytes);
