/* Statuses, ids, blank values and the limits that every other part uses. */
#pragma once

#include <stdint.h>

/* A struct's first member says which layout the caller has: its size, and its number above that. */
#define DCGM_VERSION_WORD(type, number) ((uint32_t)sizeof(type) | (uint32_t)(number) << 24)

typedef uintptr_t dcgmHandle_t;   /* a connection, or the embedded engine */
typedef uintptr_t dcgmGpuGrp_t;   /* a group of entities */
typedef uintptr_t dcgmFieldGrp_t; /* a group of fields */
typedef uintptr_t dcgmStatus_t;   /* a list of errors, one for each GPU that had one */

#define DCGM_MAX_STR_LENGTH 256
#define DCGM_INT8_BLANK 112
#define DCGM_INT32_BLANK 0x7ffffff0
#define DCGM_INT64_BLANK 0x7ffffffffffffff0
#define DCGM_FP64_BLANK 140737488355328.0
#define DCGM_STR_BLANK "<<<NULL>>>"
#define DCGM_INT32_NOT_FOUND 0x7ffffff1
#define DCGM_INT64_NOT_FOUND 0x7ffffffffffffff1
#define DCGM_FP64_NOT_FOUND 140737488355329.0
#define DCGM_STR_NOT_FOUND "<<<NOT_FOUND>>>"
#define DCGM_INT32_NOT_SUPPORTED 0x7ffffff2
#define DCGM_INT64_NOT_SUPPORTED 0x7ffffffffffffff2
#define DCGM_FP64_NOT_SUPPORTED 140737488355330.0
#define DCGM_STR_NOT_SUPPORTED "<<<NOT_SUPPORTED>>>"
#define DCGM_INT32_NOT_PERMISSIONED 0x7ffffff3
#define DCGM_INT64_NOT_PERMISSIONED 0x7ffffffffffffff3
#define DCGM_FP64_NOT_PERMISSIONED 140737488355331.0
#define DCGM_STR_NOT_PERMISSIONED "<<<NOT_PERM>>>"
#define DCGM_MAX_NUM_DEVICES 32

typedef enum {
    DCGM_FE_NONE = 0,
    DCGM_FE_GPU = 1,
    DCGM_FE_VGPU = 2,
    DCGM_FE_SWITCH = 3,
    DCGM_FE_GPU_I = 4,
    DCGM_FE_GPU_CI = 5,
    DCGM_FE_LINK = 6,
    DCGM_FE_CPU = 7,
    DCGM_FE_CPU_CORE = 8,
    DCGM_FE_CONNECTX = 9,
    DCGM_FE_COUNT = 10,
} dcgm_field_entity_group_t;

typedef enum {
    DCGM_ST_OK = 0,
    DCGM_ST_BADPARAM = -1,
    DCGM_ST_GENERIC_ERROR = -3,
    DCGM_ST_MEMORY = -4,
    DCGM_ST_NOT_CONFIGURED = -5,
    DCGM_ST_NOT_SUPPORTED = -6,
    DCGM_ST_INIT_ERROR = -7,
    DCGM_ST_NVML_ERROR = -8,
    DCGM_ST_PENDING = -9,
    DCGM_ST_UNINITIALIZED = -10,
    DCGM_ST_TIMEOUT = -11,
    DCGM_ST_VER_MISMATCH = -12,
    DCGM_ST_UNKNOWN_FIELD = -13,
    DCGM_ST_NO_DATA = -14,
    DCGM_ST_STALE_DATA = -15,
    DCGM_ST_NOT_WATCHED = -16,
    DCGM_ST_NO_PERMISSION = -17,
    DCGM_ST_GPU_IS_LOST = -18,
    DCGM_ST_RESET_REQUIRED = -19,
    DCGM_ST_FUNCTION_NOT_FOUND = -20,
    DCGM_ST_CONNECTION_NOT_VALID = -21,
    DCGM_ST_GPU_NOT_SUPPORTED = -22,
    DCGM_ST_GROUP_INCOMPATIBLE = -23,
    DCGM_ST_MAX_LIMIT = -24,
    DCGM_ST_LIBRARY_NOT_FOUND = -25,
    DCGM_ST_DUPLICATE_KEY = -26,
    DCGM_ST_GPU_IN_SYNC_BOOST_GROUP = -27,
    DCGM_ST_GPU_NOT_IN_SYNC_BOOST_GROUP = -28,
    DCGM_ST_REQUIRES_ROOT = -29,
    DCGM_ST_NVVS_ERROR = -30,
    DCGM_ST_INSUFFICIENT_SIZE = -31,
    DCGM_ST_FIELD_UNSUPPORTED_BY_API = -32,
    DCGM_ST_MODULE_NOT_LOADED = -33,
    DCGM_ST_IN_USE = -34,
    DCGM_ST_GROUP_IS_EMPTY = -35,
    DCGM_ST_PROFILING_NOT_SUPPORTED = -36,
    DCGM_ST_PROFILING_LIBRARY_ERROR = -37,
    DCGM_ST_PROFILING_MULTI_PASS = -38,
    DCGM_ST_DIAG_ALREADY_RUNNING = -39,
    DCGM_ST_DIAG_BAD_JSON = -40,
    DCGM_ST_DIAG_BAD_LAUNCH = -41,
    DCGM_ST_DIAG_UNUSED = -42,
    DCGM_ST_DIAG_THRESHOLD_EXCEEDED = -43,
    DCGM_ST_INSUFFICIENT_DRIVER_VERSION = -44,
    DCGM_ST_INSTANCE_NOT_FOUND = -45,
    DCGM_ST_COMPUTE_INSTANCE_NOT_FOUND = -46,
    DCGM_ST_CHILD_NOT_KILLED = -47,
    DCGM_ST_3RD_PARTY_LIBRARY_ERROR = -48,
    DCGM_ST_INSUFFICIENT_RESOURCES = -49,
    DCGM_ST_PLUGIN_EXCEPTION = -50,
    DCGM_ST_NVVS_ISOLATE_ERROR = -51,
    DCGM_ST_NVVS_BINARY_NOT_FOUND = -52,
    DCGM_ST_NVVS_KILLED = -53,
    DCGM_ST_PAUSED = -54,
    DCGM_ST_ALREADY_INITIALIZED = -55,
    DCGM_ST_NVML_NOT_LOADED = -56,
    DCGM_ST_NVML_DRIVER_TIMEOUT = -57,
    DCGM_ST_NVVS_NO_AVAILABLE_TEST = -58,
    DCGM_ST_MNDIAG_CONNECTION_NOT_AVAILABLE = -59,
    DCGM_ST_MNDIAG_CONNECTION_UNAUTHORIZED = -60,
    DCGM_ST_REMOTE_SSH_CONNECTION_FAILED = -61,
    DCGM_ST_CHILD_SPAWN_FAILED = -62,
    DCGM_ST_FILE_IO_ERROR = -63,
    DCGM_ST_CHILD_SIGNAL_RECEIVED = -64,
    DCGM_ST_CALLER_ALREADY_STOPPED = -65,
    DCGM_ST_DIAG_STOPPED = -66,
    DCGM_ST_GPUS_DETACHED = -67,
} dcgmReturn_t;

typedef enum {
    DcgmEntityStatusUnknown = 0,
    DcgmEntityStatusOk = 1,
    DcgmEntityStatusUnsupported = 2,
    DcgmEntityStatusInaccessible = 3,
    DcgmEntityStatusLost = 4,
    DcgmEntityStatusFake = 5,
    DcgmEntityStatusDisabled = 6,
    DcgmEntityStatusDetached = 7,
} DcgmEntityStatus_t;

typedef struct {
    dcgm_field_entity_group_t entityGroupId;
    uint32_t entityId;
} dcgmGroupEntityPair_t;

typedef struct {
    uint32_t gpuId;
    int16_t fieldId;
    int32_t status;
} dcgmErrorInfo_t;

const char *errorString(dcgmReturn_t result);
dcgmReturn_t dcgmStatusClear(dcgmStatus_t statusHandle);
dcgmReturn_t dcgmStatusCreate(dcgmStatus_t *statusHandle);
dcgmReturn_t dcgmStatusDestroy(dcgmStatus_t statusHandle);
dcgmReturn_t dcgmStatusGetCount(dcgmStatus_t statusHandle, uint32_t *count);
dcgmReturn_t dcgmStatusPopError(dcgmStatus_t statusHandle, dcgmErrorInfo_t *errorInfo);
