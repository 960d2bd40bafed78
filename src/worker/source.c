#include "worker/source.h"

#include <math.h>

/* Counters and their time base are not latched at the same instant. */
#define OVERSHOOT 0.05

struct nvml_device *nvml_find_device(const struct identity *gpu, struct reason *why)
{
    struct nvml_device *device = NULL;
    int result = gpu->bus_id[0] != '\0'
                     ? NVML(nvmlDeviceGetHandleByPciBusId_v2, (gpu->bus_id, &device))
                     : NVML(nvmlDeviceGetHandleByIndex_v2, (gpu->index, &device));

    if (nvml_check(result, why) == STATUS_OK)
        return device;
    if (result == NVML_NOT_FOUND) {
        why->status = STATUS_GPU_LOST;
        why->layer = LAYER_CHIP;
    }
    return NULL;
}

bool mean_make_plausible(double limit, double *value)
{
    double slack = limit <= 100 ? limit * OVERSHOOT : 0;

    if (limit == 0)
        limit = 1e18;
    if (!(*value >= -slack && *value <= limit + slack))
        return false;
    *value = *value > 0 ? fmin(*value, limit) : 0;
    return true;
}
