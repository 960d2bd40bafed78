/* What fields there are, watching them, and their values. */
#pragma once

#include <dcgm/base.h>

#define DCGM_FT_BINARY 'b'
#define DCGM_FT_DOUBLE 'd'
#define DCGM_FT_INT64 'i'
#define DCGM_FT_STRING 's'
#define DCGM_FT_TIMESTAMP 't'
#define DCGM_FS_GLOBAL 0
#define DCGM_FS_ENTITY 1
#define DCGM_FS_DEVICE 1
#define DCGM_CLOCKS_EVENT_REASON_GPU_IDLE 1
#define DCGM_CLOCKS_EVENT_REASON_CLOCKS_SETTING 2
#define DCGM_CLOCKS_EVENT_REASON_SW_POWER_CAP 4
#define DCGM_CLOCKS_EVENT_REASON_HW_SLOWDOWN 8
#define DCGM_CLOCKS_EVENT_REASON_SYNC_BOOST 16
#define DCGM_CLOCKS_EVENT_REASON_SW_THERMAL 32
#define DCGM_CLOCKS_EVENT_REASON_HW_THERMAL 64
#define DCGM_CLOCKS_EVENT_REASON_HW_POWER_BRAKE 128
#define DCGM_CLOCKS_EVENT_REASON_DISPLAY_CLOCKS 256
#define DCGM_CLOCKS_THROTTLE_REASON_GPU_IDLE 1
#define DCGM_CLOCKS_THROTTLE_REASON_CLOCKS_SETTING 2
#define DCGM_CLOCKS_THROTTLE_REASON_SW_POWER_CAP 4
#define DCGM_CLOCKS_THROTTLE_REASON_HW_SLOWDOWN 8
#define DCGM_CLOCKS_THROTTLE_REASON_SYNC_BOOST 16
#define DCGM_CLOCKS_THROTTLE_REASON_SW_THERMAL 32
#define DCGM_CLOCKS_THROTTLE_REASON_HW_THERMAL 64
#define DCGM_CLOCKS_THROTTLE_REASON_HW_POWER_BRAKE 128
#define DCGM_CLOCKS_THROTTLE_REASON_DISPLAY_CLOCKS 256
#define DCGM_FI_MAX_NVSWITCH_FIELDS 200
#define DCGM_FI_MAX_FIELDS 1534
#define DCGM_MAX_AGE_USEC_DEFAULT 0x1c9c380
#define DCGM_MAX_BLOB_LENGTH 4096
#define DCGM_FV_FLAG_LIVE_DATA 1
#define DCGM_SUMMARY_MIN 1
#define DCGM_SUMMARY_MAX 2
#define DCGM_SUMMARY_AVG 4
#define DCGM_SUMMARY_SUM 8
#define DCGM_SUMMARY_COUNT 16
#define DCGM_SUMMARY_INTEGRAL 32
#define DCGM_SUMMARY_DIFF 64
#define DCGM_SUMMARY_SIZE 7
#define DCGM_PROF_MAX_NUM_GROUPS_V2 10
#define DCGM_PROF_MAX_FIELD_IDS_PER_GROUP_V2 64

typedef enum {
    DCGM_ORDER_ASCENDING = 1,
    DCGM_ORDER_DESCENDING = 2,
} dcgmOrder_t;

typedef enum {
    DcgmFMStatusNotSupported = 0,
    DcgmFMStatusNotStarted = 1,
    DcgmFMStatusInProgress = 2,
    DcgmFMStatusSuccess = 3,
    DcgmFMStatusFailure = 4,
    DcgmFMStatusUnrecognized = 5,
    DcgmFMStatusNvmlTooOld = 6,
    DcgmFMStatusCount = 7,
} dcgmFabricManagerStatus_t;

typedef enum {
    DcgmBUEventStateSystemReinitializing = 1,
    DcgmBUEventStateSystemReinitializationCompleted = 2,
} dcgmBindUnbindEventState_t;

typedef enum {
    DcgmWatcherTypeClient = 0,
    DcgmWatcherTypeHostEngine = 1,
    DcgmWatcherTypeHealthWatch = 2,
    DcgmWatcherTypePolicyManager = 3,
    DcgmWatcherTypeCacheManager = 4,
    DcgmWatcherTypeConfigManager = 5,
    DcgmWatcherTypeNvSwitchManager = 6,
    DcgmWatcherTypeCount = 7,
} DcgmWatcherType_t;

typedef struct {
    char shortName[10];
    char unit[4];
    int16_t width;
} dcgm_field_output_format_t;

typedef struct {
    uint16_t fieldId;
    char fieldType;
    uint8_t size;
    char tag[48];
    int32_t scope;
    int32_t nvmlFieldId;
    dcgm_field_entity_group_t entityLevel;
    dcgm_field_output_format_t *valueFormat;
} dcgm_field_meta_t;

typedef struct {
    uint32_t version;
    dcgm_field_entity_group_t entityGroupId;
    uint32_t entityId;
    uint16_t fieldId;
    uint16_t fieldType;
    int32_t status;
    uint32_t unused;
    int64_t ts;
    union {
        int64_t i64;
        double dbl;
        char str[DCGM_MAX_STR_LENGTH];
        char blob[DCGM_MAX_BLOB_LENGTH];
    } value;
} dcgmFieldValue_v2;
#define dcgmFieldValue_version2 DCGM_VERSION_WORD(dcgmFieldValue_v2, 2)

typedef struct {
    uint32_t version;
    uint16_t fieldId;
    uint16_t fieldType;
    int32_t status;
    int64_t ts;
    union {
        int64_t i64;
        double dbl;
        char str[DCGM_MAX_STR_LENGTH];
        char blob[DCGM_MAX_BLOB_LENGTH];
    } value;
} dcgmFieldValue_v1, dcgmInjectFieldValue_v1, dcgmInjectFieldValue_t;
#define dcgmFieldValue_version1 DCGM_VERSION_WORD(dcgmFieldValue_v1, 1)

typedef struct {
    uint32_t fieldType;
    uint32_t summaryCount;
    union {
        int64_t i64;
        double fp64;
    } values[DCGM_SUMMARY_SIZE];
} dcgmSummaryResponse_t;

typedef struct {
    uint32_t version;
    uint16_t fieldId;
    dcgm_field_entity_group_t entityGroupId;
    uint32_t entityId;
    uint32_t summaryTypeMask;
    uint64_t startTime;
    uint64_t endTime;
    dcgmSummaryResponse_t response;
} dcgmFieldSummaryRequest_v1, dcgmFieldSummaryRequest_t;
#define dcgmFieldSummaryRequest_version1 DCGM_VERSION_WORD(dcgmFieldSummaryRequest_v1, 1)

typedef struct {
    uint16_t majorId;
    uint16_t minorId;
    uint32_t numFieldIds;
    uint16_t fieldIds[DCGM_PROF_MAX_FIELD_IDS_PER_GROUP_V2];
} dcgmProfMetricGroupInfo_v2;

typedef struct {
    uint32_t version;
    uint32_t unused;
    uint32_t gpuId;
    uint32_t numMetricGroups;
    dcgmProfMetricGroupInfo_v2 metricGroups[DCGM_PROF_MAX_NUM_GROUPS_V2];
} dcgmProfGetMetricGroups_v3, dcgmProfGetMetricGroups_t;
#define dcgmProfGetMetricGroups_version3 DCGM_VERSION_WORD(dcgmProfGetMetricGroups_v3, 3)

typedef struct {
    uint32_t version;
    uint32_t pid;
    uint64_t memoryUsed;
} dcgmRunningProcess_v1, dcgmRunningProcess_t;
#define dcgmRunningProcess_version1 DCGM_VERSION_WORD(dcgmRunningProcess_v1, 1)

typedef struct {
    uint32_t version;
    uint32_t pid;
    uint32_t gpuUtilization;
    uint32_t memoryUtilization;
    uint64_t maxMemoryUsage;
    uint64_t startTimestamp;
    uint64_t activeTimeUsec;
} dcgmDevicePidAccountingStats_v1, dcgmDevicePidAccountingStats_t;
#define dcgmDevicePidAccountingStats_version1 DCGM_VERSION_WORD(dcgmDevicePidAccountingStats_v1, 1)

typedef int32_t (*dcgmFieldValueEnumeration_f)(uint32_t gpuId, dcgmFieldValue_v1 *values,
                                               int32_t count, void *userData);
typedef int32_t (*dcgmFieldValueEntityEnumeration_f)(dcgm_field_entity_group_t entityGroup,
                                                     uint32_t entityId, dcgmFieldValue_v1 *values,
                                                     int32_t count, void *userData);

dcgmReturn_t dcgmEntitiesGetLatestValues(dcgmHandle_t handle, const dcgmGroupEntityPair_t *entities,
                                         uint32_t entityCount, const uint16_t *fields,
                                         uint32_t fieldCount, uint32_t flags,
                                         dcgmFieldValue_v2 *values);
dcgmReturn_t dcgmEntityGetLatestValues(dcgmHandle_t handle, dcgm_field_entity_group_t entityGroup,
                                       int32_t entityId, const uint16_t *fields, uint32_t count,
                                       dcgmFieldValue_v1 *values);
const dcgm_field_meta_t *DcgmFieldGetById(uint16_t fieldId);
int32_t DcgmFieldsInit(void);
int32_t DcgmFieldsTerm(void);
dcgmReturn_t dcgmGetLatestValues(dcgmHandle_t handle, dcgmGpuGrp_t groupId,
                                 dcgmFieldGrp_t fieldGroupId, dcgmFieldValueEnumeration_f enumCB,
                                 void *userData);
dcgmReturn_t dcgmGetLatestValues_v2(dcgmHandle_t handle, dcgmGpuGrp_t groupId,
                                    dcgmFieldGrp_t fieldGroupId,
                                    dcgmFieldValueEntityEnumeration_f enumCB, void *userData);
dcgmReturn_t dcgmGetLatestValuesForFields(dcgmHandle_t handle, int32_t gpuId,
                                          const uint16_t *fields, uint32_t count,
                                          dcgmFieldValue_v1 *values);
dcgmReturn_t dcgmGetValuesSince(dcgmHandle_t handle, dcgmGpuGrp_t groupId,
                                dcgmFieldGrp_t fieldGroupId, int64_t sinceTimestamp,
                                int64_t *nextSinceTimestamp, dcgmFieldValueEnumeration_f enumCB,
                                void *userData);
dcgmReturn_t dcgmGetValuesSince_v2(dcgmHandle_t handle, dcgmGpuGrp_t groupId,
                                   dcgmFieldGrp_t fieldGroupId, int64_t sinceTimestamp,
                                   int64_t *nextSinceTimestamp,
                                   dcgmFieldValueEntityEnumeration_f enumCB, void *userData);
dcgmReturn_t dcgmInjectFieldValue(dcgmHandle_t handle, uint32_t gpuId,
                                  const dcgmFieldValue_v1 *injectFieldValue);
dcgmReturn_t dcgmProfGetSupportedMetricGroups(dcgmHandle_t handle,
                                              dcgmProfGetMetricGroups_v3 *metricGroups);
dcgmReturn_t dcgmProfPause(dcgmHandle_t handle);
dcgmReturn_t dcgmProfResume(dcgmHandle_t handle);
dcgmReturn_t dcgmUnwatchFields(dcgmHandle_t handle, dcgmGpuGrp_t groupId,
                               dcgmFieldGrp_t fieldGroupId);
dcgmReturn_t dcgmUpdateAllFields(dcgmHandle_t handle, int32_t waitForUpdate);
dcgmReturn_t dcgmWatchFields(dcgmHandle_t handle, dcgmGpuGrp_t groupId, dcgmFieldGrp_t fieldGroupId,
                             int64_t updateFreq, double maxKeepAge, int32_t maxKeepSamples);
const dcgm_field_meta_t *DcgmFieldGetByTag(const char *tag);
const char *DcgmFieldsGetEntityGroupString(dcgm_field_entity_group_t entityGroupId);
dcgmReturn_t dcgmGetFieldSummary(dcgmHandle_t handle, dcgmFieldSummaryRequest_v1 *request);
dcgmReturn_t dcgmGetFieldValuesSince(dcgmHandle_t handle, dcgmGpuGrp_t groupId,
                                     int64_t sinceTimestamp, const uint16_t *fieldIds,
                                     int32_t numFieldIds, int64_t *nextSinceTimestamp,
                                     dcgmFieldValueEnumeration_f enumCB, void *userData);
dcgmReturn_t dcgmGetMultipleValuesForField(dcgmHandle_t handle, int32_t gpuId, uint16_t fieldId,
                                           int32_t *count, int64_t startTs, int64_t endTs,
                                           dcgmOrder_t order, dcgmFieldValue_v1 *values);
dcgmReturn_t dcgmInjectEntityFieldValue(dcgmHandle_t handle,
                                        dcgm_field_entity_group_t entityGroupId, uint32_t entityId,
                                        const dcgmFieldValue_v1 *value);
dcgmReturn_t dcgmUnwatchFieldValue(dcgmHandle_t handle, int32_t gpuId, uint16_t fieldId,
                                   int32_t clearCache);
dcgmReturn_t dcgmWatchFieldValue(dcgmHandle_t handle, int32_t gpuId, uint16_t fieldId,
                                 int64_t updateFreq, double maxKeepAge, int32_t maxKeepSamples);
