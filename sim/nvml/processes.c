/* The processes that a scenario puts on each GPU. */
#include "base/clock.h"
#include "nvml/entry.h"

#include <string.h>

enum {
    SAMPLE_RING = 300
};

static int list(struct nvml_device *device, unsigned kind, unsigned *count, void *records)
{
    const struct gpu *gpu = gpu_of(device);
    const struct instance *instance = instance_of(device);
    size_t stride = sizeof(struct nvml_process);
    unsigned capacity = *count;

    if (nvml_world()->long_process_records)
        stride += sizeof(uint64_t);
    *count = 0;
    for (const struct process *at = gpu->processes; at < gpu->processes + gpu->process_count;
         at++) {
        if (instance != NULL && at->instance != instance->id)
            continue;
        if ((at->kinds & kind) == 0 || (*count)++ >= capacity || records == NULL)
            continue;
        struct nvml_process record = {
            .pid = at->pid,
            .memory_bytes = at->memory_mib < 0 ? UINT64_MAX : (uint64_t)at->memory_mib * MIB,
            .gpu_instance = instance != NULL ? instance->id : UINT32_MAX,
            .compute_instance = instance != NULL ? 0 : UINT32_MAX};
        char *slot = (char *)records + (*count - 1) * stride;
        memset(slot, 0, stride);
        memcpy(slot, &record, sizeof(record));
    }
    return *count > capacity ? NVML_INSUFFICIENT_SIZE : NVML_OK;
}

#define LISTER(symbol, kind)                                                                \
    int symbol(struct nvml_device *device, unsigned *count, struct nvml_process *processes) \
    {                                                                                       \
        ENTER_DEVICE(device, count && (processes || *count == 0));                          \
        return list(device, kind, count, processes);                                        \
    }

LISTER(nvmlDeviceGetComputeRunningProcesses_v2, DOES_COMPUTE)
LISTER(nvmlDeviceGetComputeRunningProcesses_v3, DOES_COMPUTE)
LISTER(nvmlDeviceGetGraphicsRunningProcesses_v2, DOES_GRAPHICS)
LISTER(nvmlDeviceGetGraphicsRunningProcesses_v3, DOES_GRAPHICS)

/* As on a real GPU, the buffer must hold the whole ring even when nothing is running. */
int nvmlDeviceGetProcessUtilization(struct nvml_device *device, struct nvml_process_sample *samples,
                                    unsigned *count, uint64_t since_us)
{
    ENTER_DEVICE(device, count);
    const struct gpu *gpu = gpu_of(device);
    uint64_t now_us = (uint64_t)clock_wall_ns() / 1000;

    if (samples == NULL || *count < SAMPLE_RING) {
        *count = SAMPLE_RING;
        return NVML_INSUFFICIENT_SIZE;
    }
    *count = 0;
    for (unsigned i = 0; i < gpu->process_count && since_us < now_us; i++) {
        const struct process *process = &gpu->processes[i];
        if (process->utilization > 0)
            samples[(*count)++] = (struct nvml_process_sample){
                .pid = process->sampled_pid, .time_us = now_us, .sm = process->utilization};
    }
    return *count > 0 ? NVML_OK : NVML_NOT_FOUND;
}

int nvmlSystemGetProcessName(unsigned pid, char *name, unsigned size)
{
    ENTER(name && size > 0);
    const struct world *world = nvml_world();
    for (const struct gpu *gpu = world->gpus; gpu < world->gpus + world->gpu_count; gpu++) {
        for (unsigned i = 0; i < gpu->process_count; i++) {
            if (gpu->processes[i].pid == pid && gpu->processes[i].name[0] != '\0') {
                text_copy(name, size, gpu->processes[i].name);
                return NVML_OK;
            }
        }
    }
    return NVML_NOT_FOUND;
}
