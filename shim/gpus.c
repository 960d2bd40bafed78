#include "gpus.h"

#include "symbols.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gpu *gpus;

static struct mig_handle {
    const struct nvml_device *handle;
    const struct gpu *gpu;
    struct mig_handle *next;
} * mig_handles;

static struct mig_handle *find_mig_handle(const struct nvml_device *handle)
{
    struct mig_handle *known = mig_handles;

    while (known != NULL && known->handle != handle)
        known = known->next;
    return known;
}

void gpu_adopt_handle(const struct gpu *gpu, const struct nvml_device *mig_handle)
{
    pthread_mutex_lock(&lock);
    struct mig_handle *known = find_mig_handle(mig_handle);
    if (known == NULL) {
        known = xcalloc(1, sizeof(*known));
        *known = (struct mig_handle){.handle = mig_handle, .next = mig_handles};
        mig_handles = known;
    }
    known->gpu = gpu;
    pthread_mutex_unlock(&lock);
}

static const struct gpu *remember(const char *uuid, struct nvml_device *handle)
{
    pthread_mutex_lock(&lock);
    struct gpu *gpu = gpus;
    while (gpu != NULL && strcmp(gpu->uuid, uuid) != 0)
        gpu = gpu->next;
    if (gpu == NULL) {
        gpu = xcalloc(1, sizeof(*gpu));
        TEXT_COPY(gpu->uuid, uuid);
        gpu->next = gpus;
        gpus = gpu;
    }
    if (handle != NULL)
        gpu->handle = handle;
    pthread_mutex_unlock(&lock);
    return gpu;
}

const struct gpu *gpu_of_handle(struct nvml_device *handle)
{
    char uuid[FAULT_UUID_SIZE] = "";

    if (handle == NULL)
        return NULL;
    pthread_mutex_lock(&lock);
    const struct gpu *gpu = gpus;
    while (gpu != NULL && gpu->handle != handle)
        gpu = gpu->next;
    const struct mig_handle *mig = find_mig_handle(handle);
    if (mig != NULL)
        gpu = mig->gpu;
    pthread_mutex_unlock(&lock);
    if (gpu == NULL && REAL(nvmlDeviceGetUUID, {handle}, {uuid}, {.word = sizeof(uuid)}) == NVML_OK)
        gpu = remember(uuid, handle);
    return gpu;
}

const struct gpu *gpu_of_device(int device)
{
    struct cuda_uuid id = {0};
    char uuid[FAULT_UUID_SIZE];

    if (REAL(cuDeviceGetUuid, {&id}, {.word = (uintptr_t)device}) != CUDA_OK)
        return NULL;
    char *at = stpcpy(uuid, "GPU");
    for (size_t i = 0; i < sizeof(id.bytes); i++) {
        bool dash = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
        at += snprintf(at, 4, "%s%02x", dash ? "-" : "", id.bytes[i]);
    }
    return remember(uuid, NULL);
}

const struct gpu *gpu_of_ordinal(int ordinal)
{
    int device = 0;

    if (REAL(cuDeviceGet, {&device}, {.word = (uintptr_t)ordinal}) != CUDA_OK)
        return NULL;
    return gpu_of_device(device);
}
