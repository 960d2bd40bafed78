#include "nvml/entry.h"

#include <string.h>

static struct world *_Atomic attached;

struct world *nvml_world(void)
{
    return attached;
}

int nvmlInit_v2(void)
{
    attached = world_current();
    return attached ? NVML_OK : NVML_DRIVER_NOT_LOADED;
}

int check_call(bool arguments_valid)
{
    if (attached == NULL)
        return NVML_UNINITIALIZED;
    return arguments_valid ? NVML_OK : NVML_INVALID_ARGUMENT;
}

int check_device(const struct nvml_device *device, bool arguments_valid, const char *function)
{
    ENTER(arguments_valid);
    const struct world *world = attached;
    uintptr_t offset = (uintptr_t)device - (uintptr_t)world->gpus;
    if (offset / sizeof(struct gpu) >= world->gpu_count)
        return NVML_INVALID_ARGUMENT;

    const struct gpu *gpu = gpu_of(device);
    for (unsigned i = 0; i < gpu->unsupported_count; i++)
        if (strcmp(gpu->unsupported[i], function) == 0)
            return NVML_NOT_SUPPORTED;
    return check_mig(device, function);
}

int give_text(char *out, unsigned size, const char *text)
{
    if (text == NULL)
        return NVML_NOT_SUPPORTED;
    if (strlen(text) >= size)
        return NVML_INSUFFICIENT_SIZE;
    text_copy(out, size, text);
    return NVML_OK;
}
