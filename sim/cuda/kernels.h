/* Models of the kernels whose results matter. Each returns false on a bad address. */
#pragma once

#include "cuda/work.h"

bool run_sweep_kernel(const struct launch *launch, void *const *parameters, struct phase *work);
bool run_pipe_kernel(enum pipe pipe, const struct launch *launch, void *const *parameters,
                     struct phase *work);

static inline uint64_t parameter_64(void *const *parameters, size_t index)
{
    return *(const uint64_t *)parameters[index];
}

static inline uint32_t parameter_32(void *const *parameters, size_t index)
{
    return *(const uint32_t *)parameters[index];
}
