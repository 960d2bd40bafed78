/* The part of NVML's binary interface that we use. A test checks it against NVIDIA's headers. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum nvml_result {
    NVML_OK = 0,
    NVML_UNINITIALIZED = 1,
    NVML_INVALID_ARGUMENT = 2,
    NVML_NOT_SUPPORTED = 3,
    NVML_NO_PERMISSION = 4,
    NVML_NOT_FOUND = 6,
    NVML_INSUFFICIENT_SIZE = 7,
    NVML_INSUFFICIENT_POWER = 8,
    NVML_DRIVER_NOT_LOADED = 9,
    NVML_TIMEOUT = 10,
    NVML_IRQ_ISSUE = 11,
    NVML_LIBRARY_NOT_FOUND = 12,
    NVML_FUNCTION_NOT_FOUND = 13,
    NVML_CORRUPTED_INFOROM = 14,
    NVML_GPU_IS_LOST = 15,
    NVML_RESET_REQUIRED = 16,
    NVML_OPERATING_SYSTEM = 17,
    NVML_LIB_RM_VERSION_MISMATCH = 18,
    NVML_IN_USE = 19,
    NVML_MEMORY = 20,
    NVML_NO_DATA = 21,
    NVML_INSUFFICIENT_RESOURCES = 23,
    NVML_ARGUMENT_VERSION_MISMATCH = 25,
    NVML_DEPRECATED = 26,
    NVML_NOT_READY = 27,
    NVML_GPU_NOT_FOUND = 28,
    NVML_INVALID_STATE = 29,
    NVML_UNKNOWN = 999,
};

enum nvml_architecture {
    NVML_ARCH_KEPLER = 2,
    NVML_ARCH_VOLTA = 5,
    NVML_ARCH_TURING = 6,
    NVML_ARCH_AMPERE = 7,
    NVML_ARCH_ADA = 8,
    NVML_ARCH_HOPPER = 9,
    NVML_ARCH_BLACKWELL = 10,
};

enum nvml_value_type {
    NVML_AS_DOUBLE = 0,
    NVML_AS_UINT = 1,
    NVML_AS_ULONG = 2,
    NVML_AS_ULONGLONG = 3,
    NVML_AS_LONGLONG = 4,
    NVML_AS_INT = 5,
    NVML_AS_USHORT = 6,
};

enum {
    NVML_TEXT_SIZE = 96,
    NVML_EVENT_XID = 8,
    NVML_GRID_FEATURE_VGPU = 1,
    NVML_NEAR_NODE = 0,
    NVML_P2P_NVLINK = 2,
    NVML_FAR_END_SWITCH = 2,
    NVML_PERFORMANCE_UNKNOWN = 32,
    NVML_GPM_VERSION = 1,
    NVML_GPM_CAPACITY = 333, /* the largest of any header; drivers read only `count` entries */
};

enum nvml_topology_level {
    NVML_VIA_BOARD = 0,
    NVML_VIA_ONE_SWITCH = 10,
    NVML_VIA_SWITCHES = 20,
    NVML_VIA_HOST_BRIDGE = 30,
    NVML_VIA_NUMA_NODE = 40,
    NVML_VIA_SYSTEM = 50,
};

enum nvml_clock {
    NVML_CLOCK_OF_GRAPHICS = 0,
    NVML_CLOCK_OF_SM = 1,
    NVML_CLOCK_OF_MEMORY = 2,
    NVML_CLOCK_OF_VIDEO = 3,
};

enum nvml_temperature_limit {
    NVML_LIMIT_OF_SHUTDOWN = 0,
    NVML_LIMIT_OF_SLOWDOWN = 1,
    NVML_LIMIT_OF_MEMORY = 2,
    NVML_LIMIT_OF_GPU = 3,
};

enum nvml_compute_mode {
    NVML_COMPUTE_SHARED = 0,
    NVML_COMPUTE_PROHIBITED = 2,
    NVML_COMPUTE_EXCLUSIVE = 3,
};

enum nvml_ecc_kind {
    NVML_ECC_CORRECTED = 0,
    NVML_ECC_UNCORRECTED = 1,
};

enum nvml_ecc_span {
    NVML_ECC_SINCE_LOAD = 0,
    NVML_ECC_LIFETIME = 1,
};

enum nvml_ecc_place {
    NVML_IN_L1 = 0,
    NVML_IN_L2 = 1,
    NVML_IN_DRAM = 2,
    NVML_IN_REGISTERS = 3,
    NVML_IN_TEXTURE = 4,
    NVML_IN_SHARED = 5,
    NVML_IN_CBU = 6,
    NVML_IN_SRAM = 7,
};

enum nvml_link_error {
    NVML_LINK_REPLAY = 0,
    NVML_LINK_RECOVERY = 1,
    NVML_LINK_CRC_FLIT = 2,
    NVML_LINK_CRC_DATA = 3,
};

enum nvml_fabric_state {
    NVML_FABRIC_ABSENT = 0,
    NVML_FABRIC_NOT_STARTED = 1,
    NVML_FABRIC_JOINING = 2,
    NVML_FABRIC_COMPLETED = 3,
};

enum nvml_value_id {
    NVML_VALUE_LINK_SENT = 138,
    NVML_VALUE_LINK_RECEIVED = 139,
    NVML_VALUE_LINK_STATE = 165, /* 0 is down, 1 active, 2 asleep to save power */
    NVML_VALUE_FIRST_RENUMBERED = 251,
    NVML_VALUE_FIRST_OVERRIDE = 265,
    NVML_VALUE_LAST_OVERRIDE = 268,
};
#define NVML_OVERRIDE_NOT_SET UINT32_MAX

enum nvml_gpm_id {
    NVML_GPM_GRAPHICS = 1,
    NVML_GPM_SM = 2,
    NVML_GPM_DRAM = 10,
    NVML_GPM_PCIE_TX = 20,
    NVML_GPM_PCIE_RX = 21,
    NVML_GPM_NVLINK_RX = 60,
    NVML_GPM_NVLINK_TX = 61,
};

struct nvml_device;
struct nvml_event_set;
struct nvml_gpm_sample;

struct nvml_pci_info {
    char short_bus_id[16];
    unsigned domain, bus, device;
    unsigned device_id, subsystem_id;
    char bus_id[32];
};

struct nvml_utilization {
    unsigned gpu, memory;
};

struct nvml_memory {
    uint64_t total, free, used;
};

struct nvml_memory_v2 {
    unsigned version;
    uint64_t total, reserved, free, used;
};
#define NVML_MEMORY_V2_VERSION ((unsigned)sizeof(struct nvml_memory_v2) | 2U << 24)

struct nvml_bar1 {
    uint64_t total, free, used;
};

struct nvml_confidential {
    unsigned environment, enabled, developer_mode;
};

struct nvml_temperature {
    unsigned version;
    int sensor;
    int celsius;
};
#define NVML_TEMPERATURE_VERSION ((unsigned)sizeof(struct nvml_temperature) | 1U << 24)

struct nvml_margin {
    unsigned version;
    int celsius;
};
#define NVML_MARGIN_VERSION ((unsigned)sizeof(struct nvml_margin) | 1U << 24)

struct nvml_sram_status {
    unsigned version;
    uint64_t lifetime_parity, lifetime_uncorrected, lifetime_corrected;
    uint64_t parity, uncorrected, corrected;
    uint64_t in_l2, in_sm, in_pcie, in_mcu, elsewhere;
    unsigned over_limit;
};
#define NVML_SRAM_STATUS_VERSION ((unsigned)sizeof(struct nvml_sram_status) | 1U << 24)

struct nvml_spare_rows {
    unsigned all, most, some, few, none;
};

struct nvml_unrepairable {
    unsigned flag;
};

/* Version 2 ends before the summary. */
struct nvml_fabric {
    unsigned version;
    unsigned char cluster[16];
    int result;
    unsigned clique;
    unsigned char state;
    unsigned health;
    unsigned char summary;
};
#define NVML_FABRIC_V2_VERSION ((unsigned)offsetof(struct nvml_fabric, summary) | 2U << 24)
#define NVML_FABRIC_V3_VERSION ((unsigned)sizeof(struct nvml_fabric) | 3U << 24)

struct nvml_platform {
    unsigned version;
    unsigned char guid[16], chassis[16];
    unsigned char slot, tray, host, peer_type, module;
};
#define NVML_PLATFORM_VERSION ((unsigned)sizeof(struct nvml_platform) | 2U << 24)

struct nvml_field_value {
    unsigned id, scope;
    int64_t timestamp_us, latency_us;
    int type; /* enum nvml_value_type */
    int result;
    union {
        double as_double;
        int as_int;
        unsigned as_uint;
        uint64_t as_uint64;
        int64_t as_int64;
        unsigned short as_ushort;
    } value;
};

struct nvml_process {
    unsigned pid;
    uint64_t memory_bytes;
    unsigned gpu_instance, compute_instance;
};

struct nvml_process_sample {
    unsigned pid;
    uint64_t time_us;
    unsigned sm, memory, encoder, decoder;
};

enum nvml_sampling {
    NVML_SAMPLES_OF_POWER = 0,
};

struct nvml_sample {
    uint64_t time_us;
    union {
        unsigned as_uint;
        uint64_t as_uint64;
    } value;
};

struct nvml_event {
    struct nvml_device *device;
    uint64_t type, data;
    unsigned gpu_instance, compute_instance;
};

struct nvml_grid_feature {
    int code;
    unsigned state;
    char license[128], product[128];
    unsigned enabled;
    unsigned expiry[4];
};

struct nvml_grid_features {
    int supported;
    unsigned count;
    struct nvml_grid_feature features[3];
};

struct nvml_gpm_support {
    unsigned version, supported;
};

struct nvml_gpm_metric {
    unsigned id;
    int result;
    double value;
    char *short_name, *long_name, *unit;
};

struct nvml_gpm_query {
    unsigned version, count;
    struct nvml_gpm_sample *earlier, *later;
    struct nvml_gpm_metric metrics[NVML_GPM_CAPACITY];
};

/* X(symbol, parameter types...). Every function returns an enum nvml_result as an int. */
#define NVML_FUNCTIONS(X)                                                                          \
    X(nvmlInit_v2, void)                                                                           \
    X(nvmlSystemGetDriverVersion, char *, unsigned)                                                \
    X(nvmlSystemGetNVMLVersion, char *, unsigned)                                                  \
    X(nvmlDeviceGetCount_v2, unsigned *)                                                           \
    X(nvmlDeviceGetHandleByIndex_v2, unsigned, struct nvml_device **)                              \
    X(nvmlDeviceGetHandleByPciBusId_v2, const char *, struct nvml_device **)                       \
    X(nvmlDeviceGetIndex, struct nvml_device *, unsigned *)                                        \
    X(nvmlDeviceGetUUID, struct nvml_device *, char *, unsigned)                                   \
    X(nvmlDeviceGetName, struct nvml_device *, char *, unsigned)                                   \
    X(nvmlDeviceGetPciInfo_v3, struct nvml_device *, struct nvml_pci_info *)                       \
    X(nvmlDeviceGetArchitecture, struct nvml_device *, unsigned *)                                 \
    X(nvmlDeviceGetBrand, struct nvml_device *, int *)                                             \
    X(nvmlDeviceGetSerial, struct nvml_device *, char *, unsigned)                                 \
    X(nvmlDeviceGetInforomVersion, struct nvml_device *, int, char *, unsigned)                    \
    X(nvmlDeviceGetInforomImageVersion, struct nvml_device *, char *, unsigned)                    \
    X(nvmlDeviceGetVbiosVersion, struct nvml_device *, char *, unsigned)                           \
    X(nvmlDeviceGetClockInfo, struct nvml_device *, int, unsigned *)                               \
    X(nvmlDeviceGetCurrentClocksEventReasons, struct nvml_device *, uint64_t *)                    \
    X(nvmlDeviceGetCurrentClocksThrottleReasons, struct nvml_device *, uint64_t *)                 \
    X(nvmlDeviceGetTemperature, struct nvml_device *, int, unsigned *)                             \
    X(nvmlDeviceGetTemperatureV, struct nvml_device *, struct nvml_temperature *)                  \
    X(nvmlDeviceGetPowerUsage, struct nvml_device *, unsigned *)                                   \
    X(nvmlDeviceGetEnforcedPowerLimit, struct nvml_device *, unsigned *)                           \
    X(nvmlDeviceGetPcieReplayCounter, struct nvml_device *, unsigned *)                            \
    X(nvmlDeviceGetUtilizationRates, struct nvml_device *, struct nvml_utilization *)              \
    X(nvmlDeviceGetEncoderUtilization, struct nvml_device *, unsigned *, unsigned *)               \
    X(nvmlDeviceGetDecoderUtilization, struct nvml_device *, unsigned *, unsigned *)               \
    X(nvmlDeviceGetMemoryInfo, struct nvml_device *, struct nvml_memory *)                         \
    X(nvmlDeviceGetMemoryInfo_v2, struct nvml_device *, struct nvml_memory_v2 *)                   \
    X(nvmlDeviceGetRetiredPages, struct nvml_device *, int, unsigned *, uint64_t *)                \
    X(nvmlDeviceGetFieldValues, struct nvml_device *, int, struct nvml_field_value *)              \
    X(nvmlDeviceGetGridLicensableFeatures_v4, struct nvml_device *, struct nvml_grid_features *)   \
    X(nvmlSystemGetCudaDriverVersion_v2, int *)                                                    \
    X(nvmlSystemGetConfComputeState, struct nvml_confidential *)                                   \
    X(nvmlDeviceValidateInforom, struct nvml_device *)                                             \
    X(nvmlDeviceGetMinorNumber, struct nvml_device *, unsigned *)                                  \
    X(nvmlDeviceGetCudaComputeCapability, struct nvml_device *, int *, int *)                      \
    X(nvmlDeviceGetComputeMode, struct nvml_device *, unsigned *)                                  \
    X(nvmlDeviceGetPersistenceMode, struct nvml_device *, unsigned *)                              \
    X(nvmlDeviceGetMigMode, struct nvml_device *, unsigned *, unsigned *)                          \
    X(nvmlDeviceGetMaxMigDeviceCount, struct nvml_device *, unsigned *)                            \
    X(nvmlDeviceGetMigDeviceHandleByIndex, struct nvml_device *, unsigned, struct nvml_device **)  \
    X(nvmlDeviceGetComputeInstanceId, struct nvml_device *, unsigned *)                            \
    X(nvmlDeviceGetGpuInstanceId, struct nvml_device *, unsigned *)                                \
    X(nvmlDeviceGetCpuAffinity, struct nvml_device *, unsigned, uint64_t *)                        \
    X(nvmlDeviceGetMemoryAffinity, struct nvml_device *, unsigned, uint64_t *, unsigned)           \
    X(nvmlDeviceGetInforomConfigurationChecksum, struct nvml_device *, unsigned *)                 \
    X(nvmlDeviceGetVirtualizationMode, struct nvml_device *, unsigned *)                           \
    X(nvmlDeviceGetPlatformInfo, struct nvml_device *, struct nvml_platform *)                     \
    X(nvmlDeviceGetApplicationsClock, struct nvml_device *, int, unsigned *)                       \
    X(nvmlDeviceGetMaxClockInfo, struct nvml_device *, int, unsigned *)                            \
    X(nvmlDeviceGetAutoBoostedClocksEnabled, struct nvml_device *, unsigned *, unsigned *)         \
    X(nvmlDeviceGetPerformanceState, struct nvml_device *, unsigned *)                             \
    X(nvmlDeviceGetFanSpeed, struct nvml_device *, unsigned *)                                     \
    X(nvmlDeviceGetTemperatureThreshold, struct nvml_device *, int, unsigned *)                    \
    X(nvmlDeviceGetMarginTemperature, struct nvml_device *, struct nvml_margin *)                  \
    X(nvmlDeviceGetPowerManagementLimit, struct nvml_device *, unsigned *)                         \
    X(nvmlDeviceGetPowerManagementLimitConstraints, struct nvml_device *, unsigned *, unsigned *)  \
    X(nvmlDeviceGetPowerManagementDefaultLimit, struct nvml_device *, unsigned *)                  \
    X(nvmlDeviceGetMaxPcieLinkGeneration, struct nvml_device *, unsigned *)                        \
    X(nvmlDeviceGetMaxPcieLinkWidth, struct nvml_device *, unsigned *)                             \
    X(nvmlDeviceGetCurrPcieLinkGeneration, struct nvml_device *, unsigned *)                       \
    X(nvmlDeviceGetCurrPcieLinkWidth, struct nvml_device *, unsigned *)                            \
    X(nvmlDeviceGetBAR1MemoryInfo, struct nvml_device *, struct nvml_bar1 *)                       \
    X(nvmlDeviceGetMemoryErrorCounter, struct nvml_device *, int, int, int, uint64_t *)            \
    X(nvmlDeviceGetSramEccErrorStatus, struct nvml_device *, struct nvml_sram_status *)            \
    X(nvmlDeviceGetRowRemapperHistogram, struct nvml_device *, struct nvml_spare_rows *)           \
    X(nvmlDeviceGetUnrepairableMemoryFlag_v1, struct nvml_device *, struct nvml_unrepairable *)    \
    X(nvmlDeviceGetGpuFabricInfoV, struct nvml_device *, struct nvml_fabric *)                     \
    X(nvmlDeviceGetNvLinkErrorCounter, struct nvml_device *, unsigned, int, uint64_t *)            \
    X(nvmlDeviceGetP2PStatus, struct nvml_device *, struct nvml_device *, int, int *)              \
    X(nvmlDeviceGetTopologyCommonAncestor, struct nvml_device *, struct nvml_device *, int *)      \
    X(nvmlDeviceGetNvLinkRemoteDeviceType, struct nvml_device *, unsigned, int *)                  \
    X(nvmlDeviceGetNvLinkRemotePciInfo_v2, struct nvml_device *, unsigned, struct nvml_pci_info *) \
    X(nvmlDeviceGetNvLinkState, struct nvml_device *, unsigned, int *)                             \
    X(nvmlDeviceGetComputeRunningProcesses_v2, struct nvml_device *, unsigned *,                   \
      struct nvml_process *)                                                                       \
    X(nvmlDeviceGetComputeRunningProcesses_v3, struct nvml_device *, unsigned *,                   \
      struct nvml_process *)                                                                       \
    X(nvmlDeviceGetGraphicsRunningProcesses_v2, struct nvml_device *, unsigned *,                  \
      struct nvml_process *)                                                                       \
    X(nvmlDeviceGetGraphicsRunningProcesses_v3, struct nvml_device *, unsigned *,                  \
      struct nvml_process *)                                                                       \
    X(nvmlDeviceGetProcessUtilization, struct nvml_device *, struct nvml_process_sample *,         \
      unsigned *, uint64_t)                                                                        \
    X(nvmlDeviceGetSamples, struct nvml_device *, int, uint64_t, int *, unsigned *,                \
      struct nvml_sample *)                                                                        \
    X(nvmlSystemGetProcessName, unsigned, char *, unsigned)                                        \
    X(nvmlEventSetCreate, struct nvml_event_set **)                                                \
    X(nvmlEventSetFree, struct nvml_event_set *)                                                   \
    X(nvmlDeviceRegisterEvents, struct nvml_device *, uint64_t, struct nvml_event_set *)           \
    X(nvmlEventSetWait_v2, struct nvml_event_set *, struct nvml_event *, unsigned)                 \
    X(nvmlGpmQueryDeviceSupport, struct nvml_device *, struct nvml_gpm_support *)                  \
    X(nvmlGpmSampleAlloc, struct nvml_gpm_sample **)                                               \
    X(nvmlGpmSampleFree, struct nvml_gpm_sample *)                                                 \
    X(nvmlGpmSampleGet, struct nvml_device *, struct nvml_gpm_sample *)                            \
    X(nvmlGpmMigSampleGet, struct nvml_device *, unsigned, struct nvml_gpm_sample *)               \
    X(nvmlGpmMetricsGet, struct nvml_gpm_query *)
