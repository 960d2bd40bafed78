/* Statistics of jobs and processes. */
#pragma once

#include <dcgm/health.h>

#define DCGM_MAX_XID_INFO 10
#define DCGM_MAX_PID_INFO_NUM 16

typedef enum {
    DCGM_STATS_FILE_TYPE_JSON = 0,
} dcgmStatsFileType_t;

typedef enum {
    DCGM_WATCH_PREDEF_INVALID = 0,
    DCGM_WATCH_PREDEF_PID = 1,
    DCGM_WATCH_PREDEF_JOB = 2,
} dcgmWatchPredefinedType_t;

typedef struct {
    int64_t minValue;
    int64_t maxValue;
    int64_t average;
} dcgmStatSummaryInt64_t;

typedef struct {
    uint32_t pid;
    double smUtil;
    double memUtil;
} dcgmProcessUtilInfo_t;

typedef struct {
    int32_t minValue;
    int32_t maxValue;
    int32_t average;
} dcgmStatSummaryInt32_t;

typedef struct {
    uint32_t gpuId;
    int64_t energyConsumed;
    dcgmStatSummaryInt64_t pcieRxBandwidth;
    dcgmStatSummaryInt64_t pcieTxBandwidth;
    int64_t pcieReplays;
    int64_t startTime;
    int64_t endTime;
    dcgmProcessUtilInfo_t processUtilization;
    dcgmStatSummaryInt32_t smUtilization;
    dcgmStatSummaryInt32_t memoryUtilization;
    uint32_t eccSingleBit;
    uint32_t eccDoubleBit;
    dcgmStatSummaryInt32_t memoryClock;
    dcgmStatSummaryInt32_t smClock;
    int32_t numXidCriticalErrors;
    int64_t xidCriticalErrorsTs[DCGM_MAX_XID_INFO];
    int32_t numOtherComputePids;
    uint32_t otherComputePids[DCGM_MAX_PID_INFO_NUM];
    int32_t numOtherGraphicsPids;
    uint32_t otherGraphicsPids[DCGM_MAX_PID_INFO_NUM];
    int64_t maxGpuMemoryUsed;
    int64_t powerViolationTime;
    int64_t thermalViolationTime;
    int64_t reliabilityViolationTime;
    int64_t boardLimitViolationTime;
    int64_t lowUtilizationTime;
    int64_t syncBoostTime;
    dcgmHealthWatchResults_t overallHealth;
    uint32_t incidentCount;
    struct {
        dcgmHealthSystems_t system;
        dcgmHealthWatchResults_t health;
    } systems[DCGM_HEALTH_WATCH_COUNT_V1];
} dcgmPidSingleInfo_t;

typedef struct {
    uint32_t version;
    uint32_t pid;
    uint32_t unused;
    int32_t numGpus;
    dcgmPidSingleInfo_t summary;
    dcgmPidSingleInfo_t gpus[DCGM_MAX_NUM_DEVICES];
} dcgmPidInfo_v2, dcgmPidInfo_t;
#define dcgmPidInfo_version2 DCGM_VERSION_WORD(dcgmPidInfo_v2, 2)

typedef struct {
    double minValue;
    double maxValue;
    double average;
} dcgmStatSummaryFp64_t;

typedef struct {
    uint32_t gpuId;
    int64_t energyConsumed;
    dcgmStatSummaryFp64_t powerUsage;
    dcgmStatSummaryInt64_t pcieRxBandwidth;
    dcgmStatSummaryInt64_t pcieTxBandwidth;
    int64_t pcieReplays;
    int64_t startTime;
    int64_t endTime;
    dcgmStatSummaryInt32_t smUtilization;
    dcgmStatSummaryInt32_t memoryUtilization;
    uint32_t eccSingleBit;
    uint32_t eccDoubleBit;
    dcgmStatSummaryInt32_t memoryClock;
    dcgmStatSummaryInt32_t smClock;
    int32_t numXidCriticalErrors;
    int64_t xidCriticalErrorsTs[DCGM_MAX_XID_INFO];
    int32_t numComputePids;
    dcgmProcessUtilInfo_t computePidInfo[DCGM_MAX_PID_INFO_NUM];
    int32_t numGraphicsPids;
    dcgmProcessUtilInfo_t graphicsPidInfo[DCGM_MAX_PID_INFO_NUM];
    int64_t maxGpuMemoryUsed;
    int64_t powerViolationTime;
    int64_t thermalViolationTime;
    int64_t reliabilityViolationTime;
    int64_t boardLimitViolationTime;
    int64_t lowUtilizationTime;
    int64_t syncBoostTime;
    dcgmHealthWatchResults_t overallHealth;
    uint32_t incidentCount;
    struct {
        dcgmHealthSystems_t system;
        dcgmHealthWatchResults_t health;
    } systems[DCGM_HEALTH_WATCH_COUNT_V1];
} dcgmGpuUsageInfo_t;

typedef struct {
    uint32_t version;
    int32_t numGpus;
    dcgmGpuUsageInfo_t summary;
    dcgmGpuUsageInfo_t gpus[DCGM_MAX_NUM_DEVICES];
} dcgmJobInfo_v3, dcgmJobInfo_t;
#define dcgmJobInfo_version3 DCGM_VERSION_WORD(dcgmJobInfo_v3, 3)

dcgmReturn_t dcgmGetPidInfo(dcgmHandle_t handle, dcgmGpuGrp_t groupId, dcgmPidInfo_v2 *pidInfo);
dcgmReturn_t dcgmWatchPidFields(dcgmHandle_t handle, dcgmGpuGrp_t groupId, int64_t updateFreq,
                                double maxKeepAge, int32_t maxKeepSamples);
dcgmReturn_t dcgmJobGetStats(dcgmHandle_t handle, const char *jobId, dcgmJobInfo_v3 *jobInfo);
dcgmReturn_t dcgmJobRemove(dcgmHandle_t handle, const char *jobId);
dcgmReturn_t dcgmJobRemoveAll(dcgmHandle_t handle);
dcgmReturn_t dcgmJobStartStats(dcgmHandle_t handle, dcgmGpuGrp_t groupId, const char *jobId);
dcgmReturn_t dcgmJobStopStats(dcgmHandle_t handle, const char *jobId);
dcgmReturn_t dcgmWatchJobFields(dcgmHandle_t handle, dcgmGpuGrp_t groupId, int64_t updateFreq,
                                double maxKeepAge, int32_t maxKeepSamples);
