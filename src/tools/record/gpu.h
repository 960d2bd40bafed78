/* Which GPU `record` samples. */
#pragma once

#include "sources/nvidia/abi/nvml.h"
#include "tools/capture/capture.h"

enum {
    NO_GPU_GIVEN = -1
};

/*
 * Takes a number as in nvidia-smi. Given none, it takes the first GPU of CUDA_VISIBLE_DEVICES, or
 * else GPU 0. It describes the GPU in the header, whose gpu_index is NO_GPU_GIVEN if none was
 * chosen. It starts CUDA and CUPTI, and may change that variable.
 */
enum status record_find_gpu(int64_t given, struct nvml_device **gpu, struct capture_header *header,
                            struct reason *why);
