/* The CUDA driver's start-up and device list. */
#include "cuda/devices.h"

#include "world/cuda_order.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

static atomic_bool initialized;

const struct chip_facts *chip_facts(const struct gpu *gpu)
{
    static const struct chip_facts chips[] = {
        {"GK210", 37, 384, 1536, 0},      {"TU104", 75, 256, 4096, 1024},
        {"GA100", 80, 5120, 40960, 2048}, {"AD103", 89, 256, 65536, 512},
        {"GH100", 90, 5120, 51200, 4096},
    };

    for (size_t i = 0; i < ARRAY_LEN(chips); i++) {
        if (strcmp(chips[i].chip, gpu_profile(gpu)->chip) == 0)
            return &chips[i];
    }
    abort(); /* a profile's chip has no row */
}

int check_device(const void *out, int ordinal)
{
    if (!initialized)
        return CUDA_NOT_INITIALIZED;
    if (out == NULL)
        return CUDA_INVALID_VALUE;
    return ordinal >= 0 && (size_t)ordinal < cuda_order()->count ? CUDA_OK : CUDA_INVALID_DEVICE;
}

static void start_injected_tool(void)
{
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *tool = path != NULL && path[0] != '\0' ? dlopen(path, RTLD_NOW) : NULL;
    void *symbol = tool != NULL ? dlsym(tool, "InitializeInjection") : NULL;
    int (*initialize)(void);

    memcpy(&initialize, &symbol, sizeof(initialize));
    if (initialize != NULL)
        initialize();
}

int cuInit(unsigned flags)
{
    const struct cuda_order *order = cuda_order();

    if (flags != 0)
        return CUDA_INVALID_VALUE;
    if (order == NULL || order->count == 0)
        return CUDA_NO_DEVICE;
    if (!initialized)
        start_injected_tool();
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

int cuDeviceGetAttribute(int *value, int attribute, int device)
{
    int result = check_device(value, device);

    if (result != CUDA_OK)
        return result;
    const struct gpu *gpu = cuda_order()->gpus[device];
    const int values[][2] = {
        {CUDA_SM_COUNT, (int)gpu_profile(gpu)->sm_count},
        {CUDA_SM_KHZ, (int)gpu_profile(gpu)->sm_mhz * 1000},
        {CUDA_L2_BYTES, chip_facts(gpu)->l2_kib * 1024},
        {CUDA_INTEGRATED, 0},
        {CUDA_COMPUTE_MODE, (int)gpu->compute_mode},
        {CUDA_MEMORY_KHZ, (int)gpu_profile(gpu)->memory_mhz * 1000},
        {CUDA_MEMORY_BUS_BITS, chip_facts(gpu)->memory_bus_bits},
        {CUDA_CAPABILITY_MAJOR, chip_facts(gpu)->capability / 10},
        {CUDA_CAPABILITY_MINOR, chip_facts(gpu)->capability % 10},
    };
    for (size_t i = 0; i < ARRAY_LEN(values); i++) {
        if (values[i][0] == attribute) {
            *value = values[i][1];
            return CUDA_OK;
        }
    }
    return CUDA_INVALID_VALUE;
}

unsigned shared_nvlinks(const struct gpu *gpu, const struct gpu *peer)
{
    unsigned count = 0;

    for (unsigned i = 0; i < gpu_profile(gpu)->nvlinks && i < gpu_profile(peer)->nvlinks; i++)
        count += ((gpu->links_down | peer->links_down) >> i & 1) == 0;
    return gpu != peer && gpu_has(gpu, HAS_NVLINK) && gpu_has(peer, HAS_NVLINK) ? count : 0;
}

int cuDeviceCanAccessPeer(int *can, int device, int peer)
{
    int result = check_device(can, device);

    if (result == CUDA_OK)
        result = check_device(can, peer);
    if (result == CUDA_OK)
        *can = shared_nvlinks(cuda_order()->gpus[device], cuda_order()->gpus[peer]) > 0;
    return result;
}
