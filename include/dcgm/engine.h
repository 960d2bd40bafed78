/* Starting an engine, connecting to one, and asking it about itself. */
#pragma once

#include <dcgm/base.h>

#define DCGM_HE_PORT_NUMBER 5555
#define DCGM_DEFAULT_SOCKET_PATH "/tmp/nv-hostengine"
#define DCGM_UNIX_SOCKET_PREFIX "unix://"
#define DCGM_VSOCK_SOCKET_PREFIX "vsock://"
#define DCGM_TCP_SOCKET_PREFIX "tcp://"
#define DCGM_HOME_DIR_VAR_NAME "DCGM_HOME_DIR"
#define DCGM_MODULE_STATUSES_CAPACITY 16
#define DCGM_MODULE_ID_COUNT_V1 10
#define DCGM_MODULE_ID_COUNT_V2 16
#define DCGM_EMBEDDED_HANDLE 0x7fffffff

typedef enum {
    DCGM_OPERATION_MODE_AUTO = 1,
    DCGM_OPERATION_MODE_MANUAL = 2,
} dcgmOperationMode_t;

typedef enum {
    DcgmLoggingSeverityUnspecified = -1,
    DcgmLoggingSeverityNone = 0,
    DcgmLoggingSeverityFatal = 1,
    DcgmLoggingSeverityError = 2,
    DcgmLoggingSeverityWarning = 3,
    DcgmLoggingSeverityInfo = 4,
    DcgmLoggingSeverityDebug = 5,
    DcgmLoggingSeverityVerbose = 6,
} DcgmLoggingSeverity_t;

typedef enum {
    DcgmModuleIdCore = 0,
    DcgmModuleIdNvSwitch = 1,
    DcgmModuleIdVGPU = 2,
    DcgmModuleIdIntrospect = 3,
    DcgmModuleIdHealth = 4,
    DcgmModuleIdPolicy = 5,
    DcgmModuleIdConfig = 6,
    DcgmModuleIdDiag = 7,
    DcgmModuleIdProfiling = 8,
    DcgmModuleIdSysmon = 9,
    DcgmModuleIdMnDiag = 10,
    DcgmModuleIdCount = 11,
} dcgmModuleId_t;

typedef enum {
    DcgmModuleStatusNotLoaded = 0,
    DcgmModuleStatusDenylisted = 1,
    DcgmModuleStatusFailed = 2,
    DcgmModuleStatusLoaded = 3,
    DcgmModuleStatusUnloaded = 4,
    DcgmModuleStatusPaused = 5,
    DcgmModuleStatusReloadable = 6,
} dcgmModuleStatus_t;

typedef enum {
    DcgmConnectionTypeDomainSocket = 0,
    DcgmConnectionTypeTcp = 1,
    DcgmConnectionTypeVsock = 2,
} dcgmConnectionType_t;

typedef struct {
    uint32_t version;
    uint32_t persistAfterDisconnect;
    uint32_t timeoutMs;
    uint32_t addressIsUnixSocket;
} dcgmConnectV2Params_v2, dcgmConnectV2Params_t;
#define dcgmConnectV2Params_version2 DCGM_VERSION_WORD(dcgmConnectV2Params_v2, 2)

typedef struct {
    uint32_t version;
    uint32_t persistAfterDisconnect;
    uint32_t timeoutMs;
} dcgmConnectV3Params_v1, dcgmConnectV3Params_t;
#define dcgmConnectV3Params_version1 DCGM_VERSION_WORD(dcgmConnectV3Params_v1, 1)

typedef struct {
    uint32_t version;
    char envVarName[DCGM_MAX_STR_LENGTH];
    char envVarValue[DCGM_MAX_STR_LENGTH];
    dcgmReturn_t ret;
} dcgmEnvVarInfo_v1, dcgmEnvVarInfo_t;
#define dcgmEnvVarInfo_version1 DCGM_VERSION_WORD(dcgmEnvVarInfo_v1, 1)

typedef struct {
    uint32_t version;
    uint32_t overallHealth;
} dcgmHostengineHealth_v1, dcgmHostengineHealth_t;
#define dcgmHostengineHealth_version1 DCGM_VERSION_WORD(dcgmHostengineHealth_v1, 1)

typedef struct {
    uint32_t version;
    int32_t targetLogger;
    DcgmLoggingSeverity_t targetSeverity;
} dcgmSettingsSetLoggingSeverity_v2, dcgmSettingsSetLoggingSeverity_t;
#define dcgmSettingsSetLoggingSeverity_version2 \
    DCGM_VERSION_WORD(dcgmSettingsSetLoggingSeverity_v2, 2)

typedef struct {
    uint32_t version;
    char rawBuildInfoString[512];
} dcgmVersionInfo_v2, dcgmVersionInfo_t;
#define dcgmVersionInfo_version2 DCGM_VERSION_WORD(dcgmVersionInfo_v2, 2)

typedef struct {
    uint32_t version;
    double total;
    double kernel;
    double user;
} dcgmIntrospectCpuUtil_v1, dcgmIntrospectCpuUtil_t;
#define dcgmIntrospectCpuUtil_version1 DCGM_VERSION_WORD(dcgmIntrospectCpuUtil_v1, 1)

typedef struct {
    uint32_t version;
    int64_t bytesUsed;
} dcgmIntrospectMemory_v1, dcgmIntrospectMemory_t;
#define dcgmIntrospectMemory_version1 DCGM_VERSION_WORD(dcgmIntrospectMemory_v1, 1)

typedef struct {
    dcgmModuleId_t id;
    dcgmModuleStatus_t status;
} dcgmModuleGetStatusesModule_t;

typedef struct {
    uint32_t version;
    uint32_t numStatuses;
    dcgmModuleGetStatusesModule_t statuses[DCGM_MODULE_STATUSES_CAPACITY];
} dcgmModuleGetStatuses_v1, dcgmModuleGetStatuses_t;
#define dcgmModuleGetStatuses_version1 DCGM_VERSION_WORD(dcgmModuleGetStatuses_v1, 1)

typedef struct {
    uint32_t version;
    dcgmOperationMode_t opMode;
    dcgmHandle_t dcgmHandle;
    const char *logFile;
    DcgmLoggingSeverity_t severity;
    uint32_t denyListCount;
    uint32_t denyList[DCGM_MODULE_ID_COUNT_V1];
} dcgmStartEmbeddedV2Params_v1;
#define dcgmStartEmbeddedV2Params_version1 DCGM_VERSION_WORD(dcgmStartEmbeddedV2Params_v1, 1)

typedef struct {
    uint32_t version;
    uint32_t persistAfterDisconnect;
} dcgmConnectV2Params_v1;
#define dcgmConnectV2Params_version1 DCGM_VERSION_WORD(dcgmConnectV2Params_v1, 1)

typedef struct {
    uint32_t version;
    dcgmOperationMode_t opMode;
    dcgmHandle_t dcgmHandle;
    const char *logFile;
    DcgmLoggingSeverity_t severity;
    uint32_t denyListCount;
    const char *serviceAccount;
    uint32_t denyList[DCGM_MODULE_ID_COUNT_V1];
} dcgmStartEmbeddedV2Params_v2;
#define dcgmStartEmbeddedV2Params_version2 DCGM_VERSION_WORD(dcgmStartEmbeddedV2Params_v2, 2)

typedef struct {
    uint32_t version;
    dcgmOperationMode_t opMode;
    dcgmHandle_t dcgmHandle;
    const char *logFile;
    DcgmLoggingSeverity_t severity;
    uint32_t denyListCount;
    const char *serviceAccount;
    uint32_t denyList[DCGM_MODULE_ID_COUNT_V2];
} dcgmStartEmbeddedV2Params_v3, dcgmStartEmbeddedV2Params_t;
#define dcgmStartEmbeddedV2Params_version3 DCGM_VERSION_WORD(dcgmStartEmbeddedV2Params_v3, 3)

dcgmReturn_t dcgmAttachDriver(dcgmHandle_t handle);
dcgmReturn_t dcgmConnect(const char *ipAddress, dcgmHandle_t *handle);
dcgmReturn_t dcgmConnect_v2(const char *ipAddress, const dcgmConnectV2Params_v2 *connectParams,
                            dcgmHandle_t *handle);
dcgmReturn_t dcgmConnect_v3(const char *connectionString,
                            const dcgmConnectV3Params_v1 *connectParams, dcgmHandle_t *handle);
dcgmReturn_t dcgmDetachDriver(dcgmHandle_t handle);
dcgmReturn_t dcgmDisconnect(dcgmHandle_t handle);
dcgmReturn_t dcgmEngineRun(uint16_t portNumber, const char *socketPath, uint32_t connectionType);
dcgmReturn_t dcgmHostengineVersionInfo(dcgmHandle_t handle, dcgmVersionInfo_v2 *versionInfo);
dcgmReturn_t dcgmInit(void);
dcgmReturn_t dcgmIntrospectGetHostengineCpuUtilization(dcgmHandle_t handle,
                                                       dcgmIntrospectCpuUtil_v1 *cpuUtil,
                                                       int32_t waitIfNoData);
dcgmReturn_t dcgmIntrospectGetHostengineMemoryUsage(dcgmHandle_t handle,
                                                    dcgmIntrospectMemory_v1 *memoryInfo,
                                                    int32_t waitIfNoData);
dcgmReturn_t dcgmShutdown(void);
dcgmReturn_t dcgmStartEmbedded(dcgmOperationMode_t opMode, dcgmHandle_t *handle);
dcgmReturn_t dcgmStopEmbedded(dcgmHandle_t handle);
dcgmReturn_t dcgmVersionInfo(dcgmVersionInfo_v2 *versionInfo);
dcgmReturn_t dcgmHostengineEnvironmentVariableInfo(dcgmHandle_t handle,
                                                   dcgmEnvVarInfo_v1 *envVarInfo);
dcgmReturn_t dcgmHostengineIsHealthy(dcgmHandle_t handle, dcgmHostengineHealth_v1 *heHealth);
dcgmReturn_t dcgmHostengineSetLoggingSeverity(dcgmHandle_t handle,
                                              const dcgmSettingsSetLoggingSeverity_v2 *logging);
dcgmReturn_t dcgmModuleDenylist(dcgmHandle_t handle, dcgmModuleId_t moduleId);
dcgmReturn_t dcgmModuleGetStatuses(dcgmHandle_t handle, dcgmModuleGetStatuses_v1 *moduleStatuses);
dcgmReturn_t dcgmModuleIdToName(dcgmModuleId_t id, const char **name);
dcgmReturn_t dcgmStartEmbedded_v2(dcgmStartEmbeddedV2Params_v1 *params);
