/* MIG devices, as a process without privilege sees them. */
#include "nvml/entry.h"

#include <stdio.h>
#include <string.h>

static const struct {
    const char *function; /* a part of its name */
    int for_gpu, for_instance;
} rules[] = {
    {"GetUUID", NVML_OK, NVML_OK},
    {"GetName", NVML_OK, NVML_OK},
    {"GetBAR1MemoryInfo", NVML_OK, NVML_OK},
    {"GetGpuInstanceId", NVML_NOT_SUPPORTED, NVML_OK},
    {"GetComputeInstanceId", NVML_NOT_SUPPORTED, NVML_OK},
    {"GetMemoryInfo", NVML_NO_PERMISSION, NVML_OK},
    {"RunningProcesses", NVML_NO_PERMISSION, NVML_OK},
    {"Utilization", NVML_NOT_SUPPORTED, NVML_NOT_SUPPORTED},
};

const struct instance *instance_of(const struct nvml_device *device)
{
    for (size_t i = 0; i < MIG_SLICES && birth_of(device) != 0; i++) {
        const struct instance *instance = &gpu_of(device)->instances[i];
        size_t birth = instance->birth;
        if (birth != 0 && birth_of(device) - birth < instance->compute_instances)
            return instance;
    }
    return NULL;
}

int check_mig(const struct nvml_device *device, const char *function)
{
    bool is_whole = birth_of(device) == 0;

    if (is_whole && !gpu_of(device)->mig_on)
        return NVML_OK;
    if (!is_whole && instance_of(device) == NULL)
        return NVML_INVALID_ARGUMENT;
    for (size_t i = 0; i < ARRAY_LEN(rules); i++) {
        if (strstr(function, rules[i].function) != NULL)
            return is_whole ? rules[i].for_gpu : rules[i].for_instance;
    }
    return is_whole ? NVML_OK : NVML_INVALID_ARGUMENT;
}

int nvmlDeviceGetMigDeviceHandleByIndex(struct nvml_device *device, unsigned index,
                                        struct nvml_device **out)
{
    ENTER_DEVICE(device, out && index < MIG_SLICES);
    const struct gpu *gpu = gpu_of(device);
    if (!gpu->mig_on)
        return NVML_NOT_SUPPORTED;
    for (const struct instance *at = gpu->instances; at < gpu->instances + MIG_SLICES; at++) {
        unsigned birth = at->birth, devices = birth != 0 ? at->compute_instances : 0;
        if (index < devices) {
            *out = (struct nvml_device *)((char *)device + birth + index);
            return NVML_OK;
        }
        index -= devices;
    }
    return NVML_NOT_FOUND;
}

int nvmlDeviceGetGpuInstanceId(struct nvml_device *device, unsigned *id)
{
    ENTER_DEVICE(device, id);
    const struct instance *instance = instance_of(device);
    if (instance == NULL)
        return NVML_INVALID_ARGUMENT;
    *id = instance->id;
    return NVML_OK;
}

int nvmlDeviceGetComputeInstanceId(struct nvml_device *device, unsigned *id)
{
    ENTER_DEVICE(device, id);
    const struct instance *instance = instance_of(device);
    if (instance == NULL)
        return NVML_INVALID_ARGUMENT;
    *id = (unsigned)(birth_of(device) - instance->birth);
    return NVML_OK;
}

/* Each compute instance has its own. One that is made anew in the same place gets the same UUID. */
int give_instance_uuid(const struct nvml_device *device, char *out, unsigned size)
{
    const struct instance *instance = instance_of(device);
    char uuid[NVML_TEXT_SIZE];

    if (instance == NULL)
        return NVML_INVALID_ARGUMENT;
    snprintf(uuid, sizeof(uuid), "MIG-513a%04x-%04x-5000-8%03x-%012x", gpu_of(device)->index,
             instance->slices, (unsigned)(birth_of(device) - instance->birth), instance->id);
    return give_text(out, size, uuid);
}

int give_instance_name(const struct nvml_device *device, char *out, unsigned size)
{
    const struct instance *instance = instance_of(device);
    char name[NVML_TEXT_SIZE];

    if (instance == NULL)
        return NVML_INVALID_ARGUMENT;
    snprintf(name, sizeof(name), "%s MIG %s%s", gpu_of(device)->name,
             instance->compute_instances > 1 ? "1c." : "", instance->profile);
    return give_text(out, size, name);
}
