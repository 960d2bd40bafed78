/* Memory repair and the NVLink fabric, both in good order. */
#include "nvml/entry.h"

#include <string.h>

enum {
    MIB_PER_BANK = 32
};

int nvmlDeviceGetSramEccErrorStatus(struct nvml_device *device, struct nvml_sram_status *status)
{
    ENTER_DEVICE(device, status);
    if (status->version != NVML_SRAM_STATUS_VERSION)
        return NVML_ARGUMENT_VERSION_MISMATCH;
    if (!gpu_has(gpu_of(device), HAS_REMAPPED_ROWS))
        return NVML_NOT_SUPPORTED;
    *status = (struct nvml_sram_status){.version = NVML_SRAM_STATUS_VERSION};
    return NVML_OK;
}

int nvmlDeviceGetRowRemapperHistogram(struct nvml_device *device, struct nvml_spare_rows *banks)
{
    ENTER_DEVICE(device, banks);
    if (!gpu_has(gpu_of(device), HAS_REMAPPED_ROWS))
        return NVML_NOT_SUPPORTED;
    *banks = (struct nvml_spare_rows){.all = profile_of(device)->memory_mib / MIB_PER_BANK};
    return NVML_OK;
}

int nvmlDeviceGetUnrepairableMemoryFlag_v1(struct nvml_device *device,
                                           struct nvml_unrepairable *status)
{
    ENTER_DEVICE(device, status);
    if (profile_of(device)->architecture < NVML_ARCH_HOPPER)
        return NVML_NOT_SUPPORTED;
    status->flag = 0;
    return NVML_OK;
}

int nvmlDeviceGetGpuFabricInfoV(struct nvml_device *device, struct nvml_fabric *fabric)
{
    ENTER_DEVICE(device, fabric);
    bool newest = fabric->version == NVML_FABRIC_V3_VERSION;
    if (!newest && fabric->version != NVML_FABRIC_V2_VERSION)
        return NVML_ARGUMENT_VERSION_MISMATCH;
    if (profile_of(device)->architecture < NVML_ARCH_HOPPER)
        return NVML_NOT_SUPPORTED;
    struct nvml_fabric now = {.version = fabric->version};
    if (gpu_has(gpu_of(device), HAS_NVLINK))
        now.state = NVML_FABRIC_COMPLETED;
    memcpy(fabric, &now, newest ? sizeof(now) : offsetof(struct nvml_fabric, summary));
    return NVML_OK;
}
