#include "cupti/entry.h"

#include "world/cuda_order.h"
#include "world/ownership.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static atomic_bool initialized;

void crash(const char *misuse)
{
    fprintf(stderr, "simulated CUPTI crashes: %s\n", misuse);
    raise(SIGSEGV);
    abort();
}

static int find_device(size_t ordinal, struct gpu **gpu)
{
    REQUIRE(initialized, CUPTI_NOT_INITIALIZED);
    REQUIRE(ordinal < cuda_order()->count, CUPTI_INVALID_DEVICE);
    *gpu = cuda_order()->gpus[ordinal];
    return CUPTI_OK;
}

int open_device(size_t ordinal, struct gpu **gpu)
{
    int result = find_device(ordinal, gpu);

    REQUIRE(result == CUPTI_OK, result);
    REQUIRE(!(*gpu)->mig_on, CUPTI_MIG_DEVICE_NOT_SUPPORTED);
    return world_current()->profiling_admin_only ? CUPTI_INSUFFICIENT_PRIVILEGES : CUPTI_OK;
}

int cuptiProfilerInitialize(struct cupti_profiler_initialize *call)
{
    ENTER(cuptiProfilerInitialize, call, true);
    REQUIRE(cuda_order(), CUPTI_NOT_INITIALIZED);
    REQUIRE(world_current()->driver != OLD_DRIVER, CUPTI_NOT_COMPATIBLE);
    initialized = true;
    return CUPTI_OK;
}

int cuptiDeviceGetChipName(struct cupti_chip_name *call)
{
    struct gpu *gpu;

    ENTER(cuptiDeviceGetChipName, call, true);
    int result = find_device(call->device, &gpu);
    REQUIRE(result == CUPTI_OK, result);
    call->name = gpu_profile(gpu)->chip;
    return CUPTI_OK;
}

int give_availability(size_t ordinal, uint8_t *bytes, size_t *size)
{
    struct availability_image image = {.magic = AVAILABILITY_MAGIC};
    struct gpu *gpu;
    int result = open_device(ordinal, &gpu);

    REQUIRE(result == CUPTI_OK, result);
    if (bytes == NULL) {
        *size = sizeof(image);
        return CUPTI_OK;
    }
    REQUIRE(*size >= sizeof(image), CUPTI_INVALID_PARAMETER);
    REQUIRE(!counters_are_owned(world_current_fd(), gpu), CUPTI_HARDWARE_BUSY);
    image.nvlink = gpu_has(gpu, HAS_NVLINK);
    memcpy(bytes, &image, sizeof(image));
    return CUPTI_OK;
}

int cuptiPmSamplingGetCounterAvailability(struct cupti_availability *call)
{
    ENTER(cuptiPmSamplingGetCounterAvailability, call, true);
    return give_availability(call->device, call->availability, &call->availability_size);
}
