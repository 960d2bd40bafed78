/* The GPUs that this process has touched, known by UUID. Each has one record, never freed. */
#pragma once

#include "inject/fault.h"
#include "sources/nvidia/abi/nvml_abi.h"

struct gpu {
    char uuid[FAULT_UUID_SIZE];
    struct nvml_device *handle; /* NULL until NVML has named it */
    struct gpu *next;
};

/* Each asks the real library, and gives NULL if that does not know the GPU. */
const struct gpu *gpu_of_handle(struct nvml_device *handle);
const struct gpu *gpu_of_device(int device);
const struct gpu *gpu_of_ordinal(int ordinal);

/* From now on, calls on this MIG device count as calls on its GPU. */
void gpu_adopt_handle(const struct gpu *gpu, const struct nvml_device *mig_handle);
