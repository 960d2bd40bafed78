/* Which GPUs, instances and CPUs there are. */
#include "base/util.h"
#include "compat/libdcgm/session.h"

#include <string.h>

static dcgmReturn_t list_gpus(dcgmHandle_t handle, bool only_supported, uint32_t *ids,
                              int32_t *count)
{
    struct wire_devices message = {.only_supported = only_supported};

    if (ids == NULL || count == NULL)
        return DCGM_ST_BADPARAM;
    dcgmReturn_t result = session_call(handle, WIRE_DEVICES, &message);
    if (result != DCGM_ST_OK)
        return result;
    if ((uint32_t)message.count > ARRAY_LEN(message.ids))
        return DCGM_ST_GENERIC_ERROR;
    memcpy(ids, message.ids, (size_t)message.count * sizeof(*ids));
    *count = message.count;
    return DCGM_ST_OK;
}

dcgmReturn_t dcgmGetAllDevices(dcgmHandle_t handle, uint32_t gpuIdList[DCGM_MAX_NUM_DEVICES],
                               int32_t *count)
{
    return list_gpus(handle, false, gpuIdList, count);
}

dcgmReturn_t dcgmGetAllSupportedDevices(dcgmHandle_t handle,
                                        uint32_t gpuIdList[DCGM_MAX_NUM_DEVICES], int32_t *count)
{
    return list_gpus(handle, true, gpuIdList, count);
}

dcgmReturn_t dcgmGetEntityGroupEntities(dcgmHandle_t handle, dcgm_field_entity_group_t entityGroup,
                                        uint32_t *entities, int32_t *numEntities, uint32_t flags)
{
    struct wire_entities message = {.entity_group = entityGroup, .flags = flags};

    if (entities == NULL || numEntities == NULL)
        return DCGM_ST_BADPARAM;
    dcgmReturn_t result = session_call(handle, WIRE_ENTITIES, &message);
    if (result != DCGM_ST_OK)
        return result;
    if (message.count > ARRAY_LEN(message.ids))
        return DCGM_ST_GENERIC_ERROR;
    int32_t room = *numEntities;
    *numEntities = (int32_t)message.count;
    if (*numEntities > room)
        return DCGM_ST_INSUFFICIENT_SIZE;
    memcpy(entities, message.ids, message.count * sizeof(*entities));
    return DCGM_ST_OK;
}

dcgmReturn_t dcgmGetGpuStatus(dcgmHandle_t handle, uint32_t gpuId, DcgmEntityStatus_t *status)
{
    struct wire_gpu_status message = {.gpu = gpuId};

    if (status == NULL)
        return DCGM_ST_BADPARAM;
    dcgmReturn_t result = session_call(handle, WIRE_GPU_STATUS, &message);
    if (result == DCGM_ST_OK)
        *status = message.status;
    return result;
}

dcgmReturn_t dcgmGetGpuChipArchitecture(dcgmHandle_t handle, uint32_t gpuId,
                                        dcgmChipArchitecture_t *chipArchitecture)
{
    struct wire_architecture message = {.gpu = gpuId};

    if (chipArchitecture == NULL)
        return DCGM_ST_BADPARAM;
    dcgmReturn_t result = session_call(handle, WIRE_ARCHITECTURE, &message);
    if (result == DCGM_ST_OK)
        *chipArchitecture = message.architecture;
    return result;
}

dcgmReturn_t dcgmGetGpuInstanceHierarchy(dcgmHandle_t handle, dcgmMigHierarchy_v2 *hierarchy)
{
    return session_fetch(handle, WIRE_HIERARCHY, offsetof(struct wire_hierarchy, hierarchy),
                         hierarchy, dcgmMigHierarchy_version2, NULL, 0);
}

dcgmReturn_t dcgmCreateFakeEntities(dcgmHandle_t handle,
                                    dcgmCreateFakeEntities_v2 *createFakeEntities)
{
    const struct fetch_argument all = ARGUMENT(wire_fake_entities, entities, createFakeEntities);

    return session_fetch(handle, WIRE_FAKE_ENTITIES, all.offset, createFakeEntities,
                         dcgmCreateFakeEntities_version2, &all, 1);
}

/* warpgauge reads no CPUs. This is DCGM's answer on a node that has none of NVIDIA's. */
static dcgmReturn_t no_cpus(dcgmHandle_t handle, const void *hierarchy, uint32_t version)
{
    dcgmReturn_t result = check_version(hierarchy, version);

    if (result == DCGM_ST_OK)
        result = session_check(handle);
    return result != DCGM_ST_OK ? result : DCGM_ST_MODULE_NOT_LOADED;
}

dcgmReturn_t dcgmGetCpuHierarchy(dcgmHandle_t handle, dcgmCpuHierarchy_v1 *cpuHierarchy)
{
    return no_cpus(handle, cpuHierarchy, dcgmCpuHierarchy_version1);
}

dcgmReturn_t dcgmGetCpuHierarchy_v2(dcgmHandle_t handle, dcgmCpuHierarchy_v2 *cpuHierarchy)
{
    return no_cpus(handle, cpuHierarchy, dcgmCpuHierarchy_version2);
}

uint32_t dcgmCpuHierarchyCpuOwnsCore(uint32_t coreId,
                                     const dcgmCpuHierarchyOwnedCores_v1 *ownedCores)
{
    return ownedCores != NULL && coreId < DCGM_MAX_NUM_CPU_CORES &&
           (ownedCores->bitmask[coreId / 64] >> coreId % 64 & 1) != 0;
}
