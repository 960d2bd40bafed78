/* GPUs, MIG instances and CPUs: which there are, and how they are set up. */
#pragma once

#include <dcgm/base.h>

#define DCGM_MAX_NUM_CPUS 8
#define DCGM_MAX_NUM_CPU_CORES 1024
#define DCGM_MAX_CLOCKS 256
#define DCGM_MAX_FBC_SESSIONS 256
#define DCGM_GRID_LICENSE_BUFFER_SIZE 128
#define DCGM_CONFIG_COMPUTEMODE_DEFAULT 0
#define DCGM_CONFIG_COMPUTEMODE_PROHIBITED 1
#define DCGM_CONFIG_COMPUTEMODE_EXCLUSIVE_PROCESS 2
#define DCGM_MAX_INSTANCES_PER_GPU 8
#define DCGM_MAX_COMPUTE_INSTANCES_PER_GPU 8
#define DCGM_MAX_TOTAL_INSTANCES_PER_GPU 14
#define DCGM_MAX_HIERARCHY_INFO 448
#define DCGM_MAX_INSTANCES 256
#define DCGM_MAX_COMPUTE_INSTANCES 256
#define DCGM_CPU_CORE_BITMASK_COUNT_V1 16
#define DCGM_DEVICE_UUID_BUFFER_SIZE 80
#define DCGM_POWER_PROFILE_ARRAY_SIZE 8
#define DCGM_POWER_PROFILE_MASK_BITS_PER_ELEM 32
#define DCGM_POWER_PROFILE_MAX_NUM 255
#define DCGM_GEGE_FLAG_ONLY_SUPPORTED 1
#define DCGM_MIG_RECONFIG_DELAY_PROCESSING 1

typedef enum {
    DCGM_GPU_VIRTUALIZATION_MODE_NONE = 0,
    DCGM_GPU_VIRTUALIZATION_MODE_PASSTHROUGH = 1,
    DCGM_GPU_VIRTUALIZATION_MODE_VGPU = 2,
    DCGM_GPU_VIRTUALIZATION_MODE_HOST_VGPU = 3,
    DCGM_GPU_VIRTUALIZATION_MODE_HOST_VSGA = 4,
} dcgmGpuVirtualizationMode_t;

typedef enum {
    DCGM_CHIP_ARCH_OLDER = 1,
    DCGM_CHIP_ARCH_KEPLER = 2,
    DCGM_CHIP_ARCH_MAXWELL = 3,
    DCGM_CHIP_ARCH_PASCAL = 4,
    DCGM_CHIP_ARCH_VOLTA = 5,
    DCGM_CHIP_ARCH_TURING = 6,
    DCGM_CHIP_ARCH_AMPERE = 7,
    DCGM_CHIP_ARCH_ADA = 8,
    DCGM_CHIP_ARCH_HOPPER = 9,
    DCGM_CHIP_ARCH_BLACKWELL = 10,
    DCGM_CHIP_ARCH_COUNT = 10,
} dcgmChipArchitecture_t;
#define DCGM_CHIP_ARCH_UNKNOWN 0xffffffffU

typedef enum {
    DCGM_CONFIG_TARGET_STATE = 0,
    DCGM_CONFIG_CURRENT_STATE = 1,
} dcgmConfigType_t;

typedef enum {
    DCGM_CONFIG_POWER_CAP_INDIVIDUAL = 0,
    DCGM_CONFIG_POWER_BUDGET_GROUP = 1,
} dcgmConfigPowerLimitType_t;

typedef enum {
    DcgmMigProfileNone = 0,
    DcgmMigProfileGpuInstanceSlice1 = 1,
    DcgmMigProfileGpuInstanceSlice2 = 2,
    DcgmMigProfileGpuInstanceSlice3 = 3,
    DcgmMigProfileGpuInstanceSlice4 = 4,
    DcgmMigProfileGpuInstanceSlice7 = 5,
    DcgmMigProfileGpuInstanceSlice8 = 6,
    DcgmMigProfileGpuInstanceSlice6 = 7,
    DcgmMigProfileGpuInstanceSlice1Rev1 = 8,
    DcgmMigProfileGpuInstanceSlice2Rev1 = 9,
    DcgmMigProfileGpuInstanceSlice1Rev2 = 10,
    DcgmMigProfileGpuInstanceSlice1GFX = 11,
    DcgmMigProfileGpuInstanceSlice2GFX = 12,
    DcgmMigProfileGpuInstanceSlice4GFX = 13,
    DcgmMigProfileComputeInstanceSlice1 = 30,
    DcgmMigProfileComputeInstanceSlice2 = 31,
    DcgmMigProfileComputeInstanceSlice3 = 32,
    DcgmMigProfileComputeInstanceSlice4 = 33,
    DcgmMigProfileComputeInstanceSlice7 = 34,
    DcgmMigProfileComputeInstanceSlice8 = 35,
    DcgmMigProfileComputeInstanceSlice6 = 36,
    DcgmMigProfileComputeInstanceSlice1Rev1 = 37,
} dcgmMigProfile_t;

typedef enum {
    DCGM_FBC_SESSION_TYPE_UNKNOWN = 0,
    DCGM_FBC_SESSION_TYPE_TOSYS = 1,
    DCGM_FBC_SESSION_TYPE_CUDA = 2,
    DCGM_FBC_SESSION_TYPE_VID = 3,
    DCGM_FBC_SESSION_TYPE_HWENC = 4,
} dcgmFBCSessionType_t;

typedef enum {
    DCGM_ENCODER_QUERY_H264 = 0,
    DCGM_ENCODER_QUERY_HEVC = 1,
} dcgmEncoderType_t;

typedef enum {
    DCGM_WORKLOAD_PROFILE_ACTION_SET = 0,
    DCGM_WORKLOAD_PROFILE_ACTION_SET_AND_OVERWRITE = 1,
    DCGM_WORKLOAD_PROFILE_ACTION_CLEAR = 2,
} dcgmWorkloadProfileAction_t;

typedef enum {
    DcgmMigCreateGpuInstance = 0,
    DcgmMigCreateComputeInstance = 1,
} dcgmMigCreate_t;

typedef enum {
    DCGM_GPU_BRAND_UNKNOWN = 0,
    DCGM_GPU_BRAND_QUADRO = 1,
    DCGM_GPU_BRAND_TESLA = 2,
    DCGM_GPU_BRAND_NVS = 3,
    DCGM_GPU_BRAND_GRID = 4,
    DCGM_GPU_BRAND_GEFORCE = 5,
    DCGM_GPU_BRAND_TITAN = 6,
    DCGM_BRAND_NVIDIA_VAPPS = 7,
    DCGM_BRAND_NVIDIA_VPC = 8,
    DCGM_BRAND_NVIDIA_VCS = 9,
    DCGM_BRAND_NVIDIA_VWS = 10,
    DCGM_BRAND_NVIDIA_VGAMING = 11,
    DCGM_BRAND_QUADRO_RTX = 12,
    DCGM_BRAND_NVIDIA_RTX = 13,
    DCGM_BRAND_NVIDIA = 14,
    DCGM_BRAND_GEFORCE_RTX = 15,
    DCGM_BRAND_TITAN_RTX = 16,
    DCGM_GPU_BRAND_COUNT = 17,
} dcgmGpuBrandType_t;

typedef struct {
    int32_t version;
    uint32_t memClock;
    uint32_t smClock;
} dcgmClockSet_v1, dcgmClockSet_t;
#define dcgmClockSet_version1 DCGM_VERSION_WORD(dcgmClockSet_v1, 1)

typedef struct {
    uint32_t syncBoost;
    dcgmClockSet_v1 targetClocks;
} dcgmConfigPerfStateSettings_t;

typedef struct {
    dcgmConfigPowerLimitType_t type;
    uint32_t val;
} dcgmConfigPowerLimit_t;

typedef struct {
    uint32_t version;
    uint32_t gpuId;
    uint32_t eccMode;
    uint32_t computeMode;
    dcgmConfigPerfStateSettings_t perfState;
    dcgmConfigPowerLimit_t powerLimit;
    uint32_t workloadPowerProfiles[DCGM_POWER_PROFILE_ARRAY_SIZE];
} dcgmConfig_v2, dcgmConfig_t;
#define dcgmConfig_version2 DCGM_VERSION_WORD(dcgmConfig_v2, 2)

typedef struct {
    uint32_t version;
    uint64_t bitmask[DCGM_CPU_CORE_BITMASK_COUNT_V1];
} dcgmCpuHierarchyOwnedCores_v1, dcgmCpuHierarchyOwnedCores_t;
#define dcgmCpuHierarchyOwnedCores_version1 DCGM_VERSION_WORD(dcgmCpuHierarchyOwnedCores_v1, 1)

typedef struct {
    dcgmGroupEntityPair_t entity;
    dcgmGroupEntityPair_t parent;
    dcgmMigProfile_t sliceProfile;
} dcgmMigHierarchyInfo_t;

typedef struct {
    uint32_t version;
    uint32_t numToCreate;
    dcgmMigHierarchyInfo_t entityList[DCGM_MAX_HIERARCHY_INFO];
} dcgmCreateFakeEntities_v2, dcgmCreateFakeEntities_t;
#define dcgmCreateFakeEntities_version2 DCGM_VERSION_WORD(dcgmCreateFakeEntities_v2, 2)

typedef struct {
    uint32_t version;
    uint32_t numCpus;
    struct {
        uint32_t cpuId;
        dcgmCpuHierarchyOwnedCores_v1 ownedCores;
    } cpus[DCGM_MAX_NUM_CPUS];
} dcgmCpuHierarchy_v1;
#define dcgmCpuHierarchy_version1 DCGM_VERSION_WORD(dcgmCpuHierarchy_v1, 1)

typedef struct {
    uint32_t version;
    uint32_t numCpus;
    struct {
        uint32_t cpuId;
        dcgmCpuHierarchyOwnedCores_v1 ownedCores;
        char serial[DCGM_MAX_STR_LENGTH];
    } cpus[DCGM_MAX_NUM_CPUS];
} dcgmCpuHierarchy_v2, dcgmCpuHierarchy_t;
#define dcgmCpuHierarchy_version2 DCGM_VERSION_WORD(dcgmCpuHierarchy_v2, 2)

typedef struct {
    uint32_t version;
    uint32_t count;
    dcgmClockSet_v1 clockSet[DCGM_MAX_CLOCKS];
} dcgmDeviceSupportedClockSets_v1, dcgmDeviceSupportedClockSets_t;
#define dcgmDeviceSupportedClockSets_version1 DCGM_VERSION_WORD(dcgmDeviceSupportedClockSets_v1, 1)

typedef struct {
    uint32_t version;
    uint32_t slowdownTemp;
    uint32_t shutdownTemp;
} dcgmDeviceThermals_v1, dcgmDeviceThermals_t;
#define dcgmDeviceThermals_version1 DCGM_VERSION_WORD(dcgmDeviceThermals_v1, 1)

typedef struct {
    uint32_t version;
    uint32_t curPowerLimit;
    uint32_t defaultPowerLimit;
    uint32_t enforcedPowerLimit;
    uint32_t minPowerLimit;
    uint32_t maxPowerLimit;
} dcgmDevicePowerLimits_v1, dcgmDevicePowerLimits_t;
#define dcgmDevicePowerLimits_version1 DCGM_VERSION_WORD(dcgmDevicePowerLimits_v1, 1)

typedef struct {
    uint32_t version;
    char brandName[DCGM_MAX_STR_LENGTH];
    char deviceName[DCGM_MAX_STR_LENGTH];
    char pciBusId[DCGM_MAX_STR_LENGTH];
    char serial[DCGM_MAX_STR_LENGTH];
    char uuid[DCGM_MAX_STR_LENGTH];
    char vbios[DCGM_MAX_STR_LENGTH];
    char inforomImageVersion[DCGM_MAX_STR_LENGTH];
    uint32_t pciDeviceId;
    uint32_t pciSubSystemId;
    char driverVersion[DCGM_MAX_STR_LENGTH];
    uint32_t virtualizationMode;
} dcgmDeviceIdentifiers_v1, dcgmDeviceIdentifiers_t;
#define dcgmDeviceIdentifiers_version1 DCGM_VERSION_WORD(dcgmDeviceIdentifiers_v1, 1)

typedef struct {
    uint32_t version;
    uint32_t bar1Total;
    uint32_t fbTotal;
    uint32_t fbUsed;
    uint32_t fbFree;
} dcgmDeviceMemoryUsage_v1, dcgmDeviceMemoryUsage_t;
#define dcgmDeviceMemoryUsage_version1 DCGM_VERSION_WORD(dcgmDeviceMemoryUsage_v1, 1)

typedef struct {
    uint32_t version;
    uint32_t persistenceModeEnabled;
    uint32_t migModeEnabled;
    uint32_t confidentialComputeMode;
} dcgmDeviceSettings_v2, dcgmDeviceSettings_t;
#define dcgmDeviceSettings_version2 DCGM_VERSION_WORD(dcgmDeviceSettings_v2, 2)

typedef struct {
    uint32_t version;
    dcgmDeviceSupportedClockSets_v1 clockSets;
    dcgmDeviceThermals_v1 thermalSettings;
    dcgmDevicePowerLimits_v1 powerLimits;
    dcgmDeviceIdentifiers_v1 identifiers;
    dcgmDeviceMemoryUsage_v1 memoryUsage;
    dcgmDeviceSettings_v2 settings;
} dcgmDeviceAttributes_v3, dcgmDeviceAttributes_t;
#define dcgmDeviceAttributes_version3 DCGM_VERSION_WORD(dcgmDeviceAttributes_v3, 3)

typedef struct {
    char gpuUuid[128];
    uint32_t nvmlGpuIndex;
    uint32_t nvmlInstanceId;
    uint32_t nvmlComputeInstanceId;
    uint32_t nvmlMigProfileId;
    uint32_t nvmlProfileSlices;
} dcgmMigEntityInfo_t;

typedef struct {
    dcgmGroupEntityPair_t entity;
    dcgmGroupEntityPair_t parent;
    dcgmMigEntityInfo_t info;
} dcgmMigHierarchyInfo_v2;

typedef struct {
    uint32_t version;
    uint32_t count;
    dcgmMigHierarchyInfo_v2 entityList[DCGM_MAX_HIERARCHY_INFO];
} dcgmMigHierarchy_v2;
#define dcgmMigHierarchy_version2 DCGM_VERSION_WORD(dcgmMigHierarchy_v2, 2)

dcgmReturn_t dcgmGetAllDevices(dcgmHandle_t handle, uint32_t gpuIdList[DCGM_MAX_NUM_DEVICES],
                               int32_t *count);
dcgmReturn_t dcgmGetAllSupportedDevices(dcgmHandle_t handle,
                                        uint32_t gpuIdList[DCGM_MAX_NUM_DEVICES], int32_t *count);
dcgmReturn_t dcgmGetCpuHierarchy(dcgmHandle_t handle, dcgmCpuHierarchy_v1 *cpuHierarchy);
dcgmReturn_t dcgmGetCpuHierarchy_v2(dcgmHandle_t handle, dcgmCpuHierarchy_v2 *cpuHierarchy);
dcgmReturn_t dcgmGetDeviceAttributes(dcgmHandle_t handle, uint32_t gpuId,
                                     dcgmDeviceAttributes_v3 *attr);
dcgmReturn_t dcgmGetEntityGroupEntities(dcgmHandle_t handle, dcgm_field_entity_group_t entityGroup,
                                        uint32_t *entities, int32_t *numEntities, uint32_t flags);
dcgmReturn_t dcgmGetGpuInstanceHierarchy(dcgmHandle_t handle, dcgmMigHierarchy_v2 *hierarchy);
dcgmReturn_t dcgmGetGpuStatus(dcgmHandle_t handle, uint32_t gpuId, DcgmEntityStatus_t *status);
dcgmReturn_t dcgmConfigGet(dcgmHandle_t handle, dcgmGpuGrp_t groupId, dcgmConfigType_t type,
                           int32_t count, dcgmConfig_v2 *deviceConfigList,
                           dcgmStatus_t statusHandle);
uint32_t dcgmCpuHierarchyCpuOwnsCore(uint32_t coreId,
                                     const dcgmCpuHierarchyOwnedCores_v1 *ownedCores);
dcgmReturn_t dcgmCreateFakeEntities(dcgmHandle_t handle,
                                    dcgmCreateFakeEntities_v2 *createFakeEntities);
dcgmReturn_t dcgmGetGpuChipArchitecture(dcgmHandle_t handle, uint32_t gpuId,
                                        dcgmChipArchitecture_t *chipArchitecture);
