/* The CUDA driver's start-up and device list. */
#include "driver/cuda_abi.h"
#include "world/cuda_order.h"

#include <string.h>

#define X(symbol, ...) EXPORTED int symbol(__VA_ARGS__);
CUDA_FUNCTIONS(X)
#undef X

static atomic_bool initialized;

static int check_device(const void *out, int ordinal)
{
    if (!initialized)
        return CUDA_NOT_INITIALIZED;
    if (out == NULL)
        return CUDA_INVALID_VALUE;
    return ordinal >= 0 && (size_t)ordinal < cuda_order()->count ? CUDA_OK : CUDA_INVALID_DEVICE;
}

int cuInit(unsigned flags)
{
    const struct cuda_order *order = cuda_order();

    if (flags != 0)
        return CUDA_INVALID_VALUE;
    if (order == NULL || order->count == 0)
        return CUDA_NO_DEVICE;
    initialized = true;
    return CUDA_OK;
}

int cuDriverGetVersion(int *version)
{
    const struct world *world = world_current();

    if (version == NULL)
        return CUDA_INVALID_VALUE;
    *version = world != NULL && world->driver == OLD_DRIVER ? 11040 : 13000;
    return CUDA_OK;
}

int cuDeviceGetCount(int *count)
{
    int result = check_device(count, 0);

    if (result == CUDA_OK)
        *count = (int)cuda_order()->count;
    return result;
}

int cuDeviceGet(int *device, int ordinal)
{
    int result = check_device(device, ordinal);

    if (result == CUDA_OK)
        *device = ordinal;
    return result;
}

int cuDeviceGetUuid(struct cuda_uuid *uuid, int device)
{
    int result = check_device(uuid, device);

    if (result == CUDA_OK)
        memcpy(uuid->bytes, cuda_order()->gpus[device]->uuid_bytes, sizeof(uuid->bytes));
    return result;
}
