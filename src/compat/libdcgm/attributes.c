/* A GPU's attributes and its configuration, which are fields read on the spot. */
#include "base/util.h"
#include "compat/libdcgm/values.h"

#include <string.h>

/* Where a field goes in the caller's struct: 32 bits for a number, or else text or a blob. */
struct field_place {
    uint16_t field;
    size_t offset, size;
};

#define PLACE(type, field, member)                                 \
    {                                                              \
        field, offsetof(type, member), sizeof(((type *)0)->member) \
    }
#define ATTRIBUTE(field, member) PLACE(dcgmDeviceAttributes_v3, field, member)

static const struct field_place attributes[] = {
    ATTRIBUTE(158, thermalSettings.slowdownTemp),
    ATTRIBUTE(159, thermalSettings.shutdownTemp),
    ATTRIBUTE(164, powerLimits.enforcedPowerLimit),
    ATTRIBUTE(160, powerLimits.curPowerLimit),
    ATTRIBUTE(163, powerLimits.defaultPowerLimit),
    ATTRIBUTE(162, powerLimits.maxPowerLimit),
    ATTRIBUTE(161, powerLimits.minPowerLimit),
    ATTRIBUTE(130, clockSets),
    ATTRIBUTE(54, identifiers.uuid),
    ATTRIBUTE(85, identifiers.vbios),
    ATTRIBUTE(82, identifiers.inforomImageVersion),
    ATTRIBUTE(51, identifiers.brandName),
    ATTRIBUTE(50, identifiers.deviceName),
    ATTRIBUTE(53, identifiers.serial),
    ATTRIBUTE(57, identifiers.pciBusId),
    ATTRIBUTE(58, identifiers.pciDeviceId),
    ATTRIBUTE(59, identifiers.pciSubSystemId),
    ATTRIBUTE(90, memoryUsage.bar1Total),
    ATTRIBUTE(250, memoryUsage.fbTotal),
    ATTRIBUTE(252, memoryUsage.fbUsed),
    ATTRIBUTE(251, memoryUsage.fbFree),
    ATTRIBUTE(1, identifiers.driverVersion),
    ATTRIBUTE(500, identifiers.virtualizationMode),
    ATTRIBUTE(66, settings.persistenceModeEnabled),
    ATTRIBUTE(67, settings.migModeEnabled),
    ATTRIBUTE(74, settings.confidentialComputeMode),
};

static const struct field_place settings[] = {
    PLACE(dcgmConfig_v2, 300, eccMode),
    PLACE(dcgmConfig_v2, 65, computeMode),
    PLACE(dcgmConfig_v2, 111, perfState.targetClocks.memClock),
    PLACE(dcgmConfig_v2, 110, perfState.targetClocks.smClock),
    PLACE(dcgmConfig_v2, 160, powerLimit.val),
};

/* Each blank of 64 bits becomes the same blank of 32. */
static uint32_t narrow(const dcgmFieldValue_v2 *value)
{
    const int blanks = DCGM_INT32_NOT_PERMISSIONED - DCGM_INT32_BLANK + 1;

    if (value->fieldType == DCGM_FT_DOUBLE) {
        double number = value->value.dbl;
        if (number >= DCGM_FP64_BLANK && number < DCGM_FP64_BLANK + blanks)
            return DCGM_INT32_BLANK + (uint32_t)(number - DCGM_FP64_BLANK);
        return number >= 0 && number < DCGM_INT32_BLANK ? (uint32_t)number : DCGM_INT32_BLANK;
    }
    if (value->fieldType != DCGM_FT_INT64)
        return DCGM_INT32_BLANK;
    if (value->value.i64 >= DCGM_INT64_BLANK)
        return DCGM_INT32_BLANK + (uint32_t)(value->value.i64 - DCGM_INT64_BLANK);
    return (uint32_t)value->value.i64;
}

struct placing {
    const struct field_place *places;
    size_t count;
    char *into;
};

static bool place(const dcgmFieldValue_v2 *value, void *context)
{
    const struct placing *placing = context;

    for (size_t i = 0; i < placing->count; i++) {
        const struct field_place *at = &placing->places[i];
        if (at->field != value->fieldId)
            continue;
        if (at->size == sizeof(uint32_t))
            memcpy(placing->into + at->offset, &(uint32_t){narrow(value)}, at->size);
        else if (at->size == DCGM_MAX_STR_LENGTH)
            text_copy(placing->into + at->offset, at->size,
                      value->fieldType == DCGM_FT_STRING ? value->value.str : DCGM_STR_BLANK);
        else if (value->fieldType == DCGM_FT_BINARY && value->status == DCGM_ST_OK)
            memcpy(placing->into + at->offset, value->value.blob, at->size);
    }
    return true;
}

static dcgmReturn_t read_into(dcgmHandle_t handle, uint32_t gpu, const struct field_place *places,
                              size_t count, void *into)
{
    uint16_t fields[ARRAY_LEN(attributes)];

    for (size_t i = 0; i < count; i++)
        fields[i] = places[i].field;
    return values_of_list(handle, &(dcgmGroupEntityPair_t){DCGM_FE_GPU, gpu}, 1, fields,
                          (uint32_t)count, DCGM_FV_FLAG_LIVE_DATA, place,
                          &(struct placing){places, count, into});
}

dcgmReturn_t dcgmGetDeviceAttributes(dcgmHandle_t handle, uint32_t gpuId,
                                     dcgmDeviceAttributes_v3 *attr)
{
    dcgmDeviceAttributes_v3 found = {.version = dcgmDeviceAttributes_version3,
                                     .thermalSettings.version = dcgmDeviceThermals_version1,
                                     .powerLimits.version = dcgmDevicePowerLimits_version1,
                                     .identifiers.version = dcgmDeviceIdentifiers_version1,
                                     .memoryUsage.version = dcgmDeviceMemoryUsage_version1,
                                     .settings.version = dcgmDeviceSettings_version2};
    DcgmEntityStatus_t status;
    dcgmReturn_t result = check_version(attr, dcgmDeviceAttributes_version3);

    if (result == DCGM_ST_OK)
        result = dcgmGetGpuStatus(handle, gpuId, &status);
    if (result == DCGM_ST_OK && status == DcgmEntityStatusUnknown)
        result = DCGM_ST_BADPARAM;
    if (result == DCGM_ST_OK)
        result = read_into(handle, gpuId, attributes, ARRAY_LEN(attributes), &found);
    if (result != DCGM_ST_OK)
        return result;
    found.clockSets.version = dcgmDeviceSupportedClockSets_version1;
    if (found.clockSets.count > DCGM_MAX_CLOCKS)
        found.clockSets.count = 0;
    *attr = found;
    return DCGM_ST_OK;
}

/* warpgauge sets nothing, so the target state is all blank. */
static dcgmReturn_t read_config(dcgmHandle_t handle, uint32_t gpu, dcgmConfigType_t type,
                                dcgmConfig_v2 *config)
{
    *config =
        (dcgmConfig_v2){.version = dcgmConfig_version2,
                        .gpuId = gpu,
                        .eccMode = DCGM_INT32_BLANK,
                        .computeMode = DCGM_INT32_BLANK,
                        .perfState = {DCGM_INT32_BLANK,
                                      {dcgmClockSet_version1, DCGM_INT32_BLANK, DCGM_INT32_BLANK}},
                        .powerLimit = {DCGM_CONFIG_POWER_CAP_INDIVIDUAL, DCGM_INT32_BLANK}};
    for (size_t i = 0; i < ARRAY_LEN(config->workloadPowerProfiles); i++)
        config->workloadPowerProfiles[i] = DCGM_INT32_BLANK;
    if (type == DCGM_CONFIG_TARGET_STATE)
        return DCGM_ST_OK;
    config->perfState.syncBoost = DCGM_INT32_NOT_SUPPORTED;
    return read_into(handle, gpu, settings, ARRAY_LEN(settings), config);
}

dcgmReturn_t dcgmConfigGet(dcgmHandle_t handle, dcgmGpuGrp_t groupId, dcgmConfigType_t type,
                           int32_t count, dcgmConfig_v2 *deviceConfigList,
                           dcgmStatus_t statusHandle)
{
    dcgmGroupInfo_v3 group = {.version = dcgmGroupInfo_version3};
    int32_t filled = 0;

    (void)statusHandle;
    if (deviceConfigList == NULL || count < 1 || type > DCGM_CONFIG_CURRENT_STATE)
        return DCGM_ST_BADPARAM;
    for (int32_t i = 0; i < count; i++) {
        if (deviceConfigList[i].version != dcgmConfig_version2)
            return DCGM_ST_VER_MISMATCH;
    }
    dcgmReturn_t result = dcgmGroupGetInfo(handle, groupId, &group);
    for (size_t i = 0; i < group.count && i < ARRAY_LEN(group.entityList) && result == DCGM_ST_OK;
         i++) {
        if (group.entityList[i].entityGroupId != DCGM_FE_GPU)
            continue;
        if (filled == count)
            return DCGM_ST_INSUFFICIENT_SIZE;
        result =
            read_config(handle, group.entityList[i].entityId, type, &deviceConfigList[filled++]);
    }
    return result;
}
