/* Health watches and their incidents. */
#pragma once

#include <dcgm/errors.h>

#define DCGM_HEALTH_WATCH_NVLINK_ERROR_NUM_FIELDS 6
#define DCGM_HEALTH_WATCH_COUNT_V1 10
#define DCGM_HEALTH_WATCH_COUNT_V2 12
#define DCGM_HEALTH_WATCH_COUNT_V3 13
#define DCGM_HEALTH_WATCH_MAX_INCIDENTS_V2 1024

typedef enum {
    DCGM_HEALTH_WATCH_PCIE = 1,
    DCGM_HEALTH_WATCH_NVLINK = 2,
    DCGM_HEALTH_WATCH_PMU = 4,
    DCGM_HEALTH_WATCH_MCU = 8,
    DCGM_HEALTH_WATCH_MEM = 16,
    DCGM_HEALTH_WATCH_SM = 32,
    DCGM_HEALTH_WATCH_INFOROM = 64,
    DCGM_HEALTH_WATCH_THERMAL = 128,
    DCGM_HEALTH_WATCH_POWER = 256,
    DCGM_HEALTH_WATCH_DRIVER = 512,
    DCGM_HEALTH_WATCH_NVSWITCH_NONFATAL = 1024,
    DCGM_HEALTH_WATCH_NVSWITCH_FATAL = 2048,
    DCGM_HEALTH_WATCH_CONNECTX = 4096,
} dcgmHealthSystems_t;
#define DCGM_HEALTH_WATCH_ALL 0xffffffffU

typedef enum {
    DCGM_HEALTH_RESULT_PASS = 0,
    DCGM_HEALTH_RESULT_WARN = 10,
    DCGM_HEALTH_RESULT_FAIL = 20,
} dcgmHealthWatchResults_t;

typedef struct {
    dcgmHealthSystems_t system;
    dcgmHealthWatchResults_t health;
    dcgmDiagErrorDetail_t error;
    dcgmGroupEntityPair_t entityInfo;
} dcgmIncidentInfo_t;

typedef struct {
    uint32_t version;
    dcgmHealthWatchResults_t overallHealth;
    uint32_t incidentCount;
    dcgmIncidentInfo_t incidents[DCGM_HEALTH_WATCH_MAX_INCIDENTS_V2];
} dcgmHealthResponse_v5, dcgmHealthResponse_t;
#define dcgmHealthResponse_version5 DCGM_VERSION_WORD(dcgmHealthResponse_v5, 5)

typedef struct {
    uint32_t version;
    dcgmGpuGrp_t groupId;
    dcgmHealthSystems_t systems;
    int64_t updateInterval;
    double maxKeepAge;
} dcgmHealthSetParams_v2;
#define dcgmHealthSetParams_version2 DCGM_VERSION_WORD(dcgmHealthSetParams_v2, 2)

dcgmReturn_t dcgmHealthCheck(dcgmHandle_t handle, dcgmGpuGrp_t groupId,
                             dcgmHealthResponse_v5 *results);
dcgmReturn_t dcgmHealthGet(dcgmHandle_t handle, dcgmGpuGrp_t groupId, dcgmHealthSystems_t *systems);
dcgmReturn_t dcgmHealthSet(dcgmHandle_t handle, dcgmGpuGrp_t groupId, dcgmHealthSystems_t systems);
dcgmReturn_t dcgmHealthSet_v2(dcgmHandle_t handle, const dcgmHealthSetParams_v2 *params);
