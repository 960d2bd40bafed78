/* NVLinks, and the paths between GPUs. */
#pragma once

#include <dcgm/base.h>

#define DCGM_NVLINK_MAX_LINKS_PER_GPU 36
#define DCGM_NVLINK_ERROR_COUNT 4
#define DCGM_NVLINK_MAX_LINKS_PER_GPU_LEGACY1 6
#define DCGM_NVLINK_MAX_LINKS_PER_GPU_LEGACY2 12
#define DCGM_NVLINK_MAX_LINKS_PER_GPU_LEGACY3 18
#define DCGM_MAX_NUM_SWITCHES 12
#define DCGM_NVLINK_MAX_LINKS_PER_NVSWITCH 256
#define DCGM_LANE_MAX_LANES_PER_NVSWICH_LINK 4
#define DCGM_TOPOLOGY_NVLINK19 (UINT64_C(1) << 26)
#define DCGM_TOPOLOGY_NVLINK20 (UINT64_C(1) << 27)
#define DCGM_TOPOLOGY_NVLINK21 (UINT64_C(1) << 28)
#define DCGM_TOPOLOGY_NVLINK22 (UINT64_C(1) << 29)
#define DCGM_TOPOLOGY_NVLINK23 (UINT64_C(1) << 30)
#define DCGM_TOPOLOGY_NVLINK24 (UINT64_C(1) << 31)
#define DCGM_TOPOLOGY_NVLINK25 (UINT64_C(1) << 32)
#define DCGM_TOPOLOGY_NVLINK26 (UINT64_C(1) << 33)
#define DCGM_TOPOLOGY_NVLINK27 (UINT64_C(1) << 34)
#define DCGM_TOPOLOGY_NVLINK28 (UINT64_C(1) << 35)
#define DCGM_TOPOLOGY_NVLINK29 (UINT64_C(1) << 36)
#define DCGM_TOPOLOGY_NVLINK30 (UINT64_C(1) << 37)
#define DCGM_TOPOLOGY_NVLINK31 (UINT64_C(1) << 38)
#define DCGM_TOPOLOGY_NVLINK32 (UINT64_C(1) << 39)
#define DCGM_TOPOLOGY_NVLINK33 (UINT64_C(1) << 40)
#define DCGM_TOPOLOGY_NVLINK34 (UINT64_C(1) << 41)
#define DCGM_TOPOLOGY_NVLINK35 (UINT64_C(1) << 42)
#define DCGM_TOPOLOGY_NVLINK36 (UINT64_C(1) << 43)
#define DCGM_AFFINITY_BITMASK_ARRAY_SIZE 8
#define DCGM_TOPO_HINT_F_NONE 0
#define DCGM_TOPO_HINT_F_IGNOREHEALTH 1

typedef enum {
    DCGM_TOPOLOGY_UNINITIALIZED = 0,
    DCGM_TOPOLOGY_BOARD = 1,
    DCGM_TOPOLOGY_SINGLE = 2,
    DCGM_TOPOLOGY_MULTIPLE = 4,
    DCGM_TOPOLOGY_HOSTBRIDGE = 8,
    DCGM_TOPOLOGY_CPU = 16,
    DCGM_TOPOLOGY_SYSTEM = 32,
    DCGM_TOPOLOGY_NVLINK1 = 256,
    DCGM_TOPOLOGY_NVLINK2 = 512,
    DCGM_TOPOLOGY_NVLINK3 = 1024,
    DCGM_TOPOLOGY_NVLINK4 = 2048,
    DCGM_TOPOLOGY_NVLINK5 = 4096,
    DCGM_TOPOLOGY_NVLINK6 = 8192,
    DCGM_TOPOLOGY_NVLINK7 = 16384,
    DCGM_TOPOLOGY_NVLINK8 = 32768,
    DCGM_TOPOLOGY_NVLINK9 = 0x10000,
    DCGM_TOPOLOGY_NVLINK10 = 0x20000,
    DCGM_TOPOLOGY_NVLINK11 = 0x40000,
    DCGM_TOPOLOGY_NVLINK12 = 0x80000,
    DCGM_TOPOLOGY_NVLINK13 = 0x100000,
    DCGM_TOPOLOGY_NVLINK14 = 0x200000,
    DCGM_TOPOLOGY_NVLINK15 = 0x400000,
    DCGM_TOPOLOGY_NVLINK16 = 0x800000,
    DCGM_TOPOLOGY_NVLINK17 = 0x1000000,
    DCGM_TOPOLOGY_NVLINK18 = 0x2000000,
} dcgmGpuTopologyLevel_v1_t;

typedef enum {
    DCGM_GPU_NVLINK_ERROR_RECOVERY_REQUIRED = 1,
    DCGM_GPU_NVLINK_ERROR_FATAL = 2,
} dcgmGpuNVLinkErrorType_t;

typedef enum {
    DcgmNvLinkLinkStateNotSupported = 0,
    DcgmNvLinkLinkStateDisabled = 1,
    DcgmNvLinkLinkStateDown = 2,
    DcgmNvLinkLinkStateUp = 3,
} dcgmNvLinkLinkState_t;

typedef enum {
    DcgmNvLinkP2pStatusOK = 0,
    DcgmNvLinkP2pStatusChipsetNotSupported = 1,
    DcgmNvLinkP2pStatusGpuNotSupported = 2,
    DcgmNvLinkP2pStatusTopologyNotSupported = 3,
    DcgmNvLinkP2pStatusDisabledByRegKey = 4,
    DcgmNvLinkP2pStatusNotSupported = 5,
    DcgmNvLinkP2pStatusUnknown = 6,
} dcgmNvLinkGpuP2PStatus_t;

typedef struct {
    uint32_t version;
    uint64_t cpuAffinityMask[DCGM_AFFINITY_BITMASK_ARRAY_SIZE];
    uint32_t numGpus;
    struct {
        uint32_t gpuId;
        uint64_t path;
        uint64_t localNvLinkIds;
    } gpuPaths[DCGM_MAX_NUM_DEVICES - 1];
} dcgmDeviceTopology_v2, dcgmDeviceTopology_t;
#define dcgmDeviceTopology_version2 DCGM_VERSION_WORD(dcgmDeviceTopology_v2, 2)

typedef struct {
    uint32_t version;
    uint64_t groupCpuAffinityMask[DCGM_AFFINITY_BITMASK_ARRAY_SIZE];
    uint32_t numaOptimalFlag;
    uint64_t slowestPath;
} dcgmGroupTopology_v2, dcgmGroupTopology_t;
#define dcgmGroupTopology_version2 DCGM_VERSION_WORD(dcgmGroupTopology_v2, 2)

typedef struct {
    uint32_t entityId;
    dcgmNvLinkLinkState_t linkState[DCGM_NVLINK_MAX_LINKS_PER_GPU];
} dcgmNvLinkGpuLinkStatus_v4;

typedef struct {
    uint32_t entityId;
    dcgmNvLinkLinkState_t linkState[DCGM_NVLINK_MAX_LINKS_PER_NVSWITCH];
} dcgmNvLinkNvSwitchLinkStatus_t;

typedef struct {
    uint32_t version;
    uint32_t numGpus;
    dcgmNvLinkGpuLinkStatus_v4 gpus[DCGM_MAX_NUM_DEVICES];
    uint32_t numNvSwitches;
    dcgmNvLinkNvSwitchLinkStatus_t nvSwitches[DCGM_MAX_NUM_SWITCHES];
} dcgmNvLinkStatus_v5, dcgmNvLinkStatus_t;
#define dcgmNvLinkStatus_version5 DCGM_VERSION_WORD(dcgmNvLinkStatus_v5, 5)

typedef struct {
    uint32_t entityId;
    dcgmNvLinkGpuP2PStatus_t linkStatus[DCGM_MAX_NUM_DEVICES];
} dcgmNvLinkGpuLinkP2PStatus_v1;

typedef struct {
    uint32_t version;
    uint32_t numGpus;
    dcgmNvLinkGpuLinkP2PStatus_v1 gpus[DCGM_MAX_NUM_DEVICES];
} dcgmNvLinkP2PStatus_v1, dcgmNvLinkP2PStatus_t;
#define dcgmNvLinkP2PStatus_version1 DCGM_VERSION_WORD(dcgmNvLinkP2PStatus_v1, 1)

typedef struct {
    uint32_t version;
    uint64_t cpuAffinityMask[DCGM_AFFINITY_BITMASK_ARRAY_SIZE];
    uint32_t numGpus;
    struct {
        uint32_t gpuId;
        dcgmGpuTopologyLevel_v1_t path;
        uint32_t localNvLinkIds;
    } gpuPaths[DCGM_MAX_NUM_DEVICES - 1];
} dcgmDeviceTopology_v1;
#define dcgmDeviceTopology_version1 DCGM_VERSION_WORD(dcgmDeviceTopology_v1, 1)

typedef struct {
    uint32_t version;
    uint64_t groupCpuAffinityMask[DCGM_AFFINITY_BITMASK_ARRAY_SIZE];
    uint32_t numaOptimalFlag;
    dcgmGpuTopologyLevel_v1_t slowestPath;
} dcgmGroupTopology_v1;
#define dcgmGroupTopology_version1 DCGM_VERSION_WORD(dcgmGroupTopology_v1, 1)

typedef struct {
    uint32_t entityId;
    dcgmNvLinkLinkState_t linkState[DCGM_NVLINK_MAX_LINKS_PER_GPU_LEGACY3];
} dcgmNvLinkGpuLinkStatus_v3;

typedef struct {
    uint32_t version;
    uint32_t numGpus;
    dcgmNvLinkGpuLinkStatus_v3 gpus[DCGM_MAX_NUM_DEVICES];
    uint32_t numNvSwitches;
    dcgmNvLinkNvSwitchLinkStatus_t nvSwitches[DCGM_MAX_NUM_SWITCHES];
} dcgmNvLinkStatus_v4;
#define dcgmNvLinkStatus_version4 DCGM_VERSION_WORD(dcgmNvLinkStatus_v4, 4)

/* The entity id of a link. */
typedef union {
    struct __attribute__((packed)) {
        uint8_t type; /* DCGM_FE_GPU or DCGM_FE_SWITCH */
        uint16_t index;
        union {
            uint8_t gpuId;
            uint8_t switchId;
        };
    } parsed;
    uint32_t raw;
} dcgm_link_t;

dcgmReturn_t dcgmGetDeviceTopology(dcgmHandle_t handle, uint32_t gpuId,
                                   dcgmDeviceTopology_v2 *deviceTopology);
dcgmReturn_t dcgmGetNvLinkLinkStatus(dcgmHandle_t handle, dcgmNvLinkStatus_v5 *linkStatus);
dcgmReturn_t dcgmGetNvLinkP2PStatus(dcgmHandle_t handle, dcgmNvLinkP2PStatus_v1 *linkStatus);
dcgmReturn_t dcgmGetGroupTopology(dcgmHandle_t handle, dcgmGpuGrp_t groupId,
                                  dcgmGroupTopology_v2 *groupTopology);
dcgmReturn_t dcgmSelectGpusByTopology(dcgmHandle_t handle, uint64_t inputGpuIds, uint32_t numGpus,
                                      uint64_t *outputGpuIds, uint64_t hintFlags);
