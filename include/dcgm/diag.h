/* Diagnostics: the requests and the responses, in every version. */
#pragma once

#include <dcgm/errors.h>
#include <dcgm/policy.h>

#define DCGM_DIAG_AUX_DATA_LEN 2048
#define DCGM_DIAG_TEST_RUN_ERROR_INDICES_MAX 32
#define DCGM_DIAG_TEST_RUN_INFO_INDICES_MAX 16
#define DCGM_DIAG_TEST_RUN_INFO_INDICES_MAX_V2 128
#define DCGM_DIAG_TEST_RUN_RESULTS_MAX 1024
#define DCGM_DIAG_TEST_RUN_NAME_LEN 32
#define DCGM_DEVICE_ID_LEN 5
#define DCGM_VERSION_LEN 12
#define DCGM_MAX_ERRORS 5
#define DCGM_SM_PERF_INDEX 3
#define DCGM_PER_GPU_TEST_COUNT_V8 13
#define DCGM_PER_GPU_TEST_COUNT_V7 9
#define DCGM_SWTEST_COUNT 11
#define LEVEL_ONE_MAX_RESULTS 16
#define DCGM_DIAG_RESPONSE_TESTS_MAX 20
#define DCGM_DIAG_RESPONSE_SYSTEM_ERROR 112
#define DCGM_DIAG_RESPONSE_ERRORS_MAX 32
#define DCGM_DIAG_RESPONSE_INFO_MAX 16
#define DCGM_DIAG_RESPONSE_INFO_MAX_V2 128
#define DCGM_DIAG_RESPONSE_ENTITIES_MAX 1024
#define DCGM_DIAG_RESPONSE_RESULTS_MAX 20480
#define DCGM_DIAG_RESPONSE_CATEGORIES_MAX 5
#define DCGM_DIAG_RESPONSE_CATEGORY_LEN 20
#define DCGM_DIAG_RESPONSE_V11_UNUSED_LEN 0xa6b80
#define DCGM_DIAG_RESPONSE_V12_UNUSED_LEN 0x97d80
#define DCGM_MAX_CONFIG_FILE_LEN 10000
#define DCGM_MAX_TEST_NAMES 20
#define DCGM_MAX_TEST_NAMES_LEN 50
#define DCGM_MAX_TEST_PARMS 100
#define DCGM_MAX_TEST_PARMS_LEN 100
#define DCGM_MAX_TEST_PARMS_LEN_V2 1050
#define DCGM_GPU_LIST_LEN 50
#define DCGM_ENTITY_ID_LIST_LEN 2048
#define DCGM_EXPECTED_ENTITIES_LEN 50
#define DCGM_FILE_LEN 30
#define DCGM_PATH_LEN 128
#define DCGM_CLOCKS_EVENT_MASK_LEN 50
#define DCGM_IGNORE_ERROR_MAX_LEN 512
#define DCGM_THROTTLE_MASK_LEN 50
#define DCGM_RUN_FLAGS_VERBOSE 1
#define DCGM_RUN_FLAGS_STATSONFAIL 2
#define DCGM_RUN_FLAGS_TRAIN 4
#define DCGM_RUN_FLAGS_FORCE_TRAIN 8
#define DCGM_RUN_FLAGS_FAIL_EARLY 16
#define DCGM_RUN_FLAGS_ENABLE_HEARTBEAT 32
#define DCGM_MAX_NUM_HOSTS 72

typedef enum {
    DCGM_DIAG_RESULT_PASS = 0,
    DCGM_DIAG_RESULT_SKIP = 1,
    DCGM_DIAG_RESULT_WARN = 2,
    DCGM_DIAG_RESULT_FAIL = 3,
    DCGM_DIAG_RESULT_NOT_RUN = 4,
} dcgmDiagResult_t;

typedef enum {
    DCGM_DIAG_LVL_INVALID = 0,
    DCGM_DIAG_LVL_SHORT = 10,
    DCGM_DIAG_LVL_MED = 20,
    DCGM_DIAG_LVL_LONG = 30,
    DCGM_DIAG_LVL_XLONG = 40,
} dcgmDiagnosticLevel_t;

typedef enum {
    DCGM_MEMORY_INDEX = 0,
    DCGM_DIAGNOSTIC_INDEX = 1,
    DCGM_PCI_INDEX = 2,
    DCGM_SM_STRESS_INDEX = 3,
    DCGM_TARGETED_STRESS_INDEX = 4,
    DCGM_TARGETED_POWER_INDEX = 5,
    DCGM_MEMORY_BANDWIDTH_INDEX = 6,
    DCGM_MEMTEST_INDEX = 7,
    DCGM_PULSE_TEST_INDEX = 8,
    DCGM_EUD_TEST_INDEX = 9,
    DCGM_NVBANDWIDTH_INDEX = 10,
    DCGM_NCCL_TESTS_INDEX = 11,
    DCGM_RIST_TEST_INDEX = 12,
    DCGM_UNUSED4_TEST_INDEX = 13,
    DCGM_UNUSED5_TEST_INDEX = 14,
    DCGM_SOFTWARE_INDEX = 15,
    DCGM_CONTEXT_CREATE_INDEX = 16,
    DCGM_UNKNOWN_INDEX = 17,
} dcgmPerGpuTestIndices_t;

typedef enum {
    DCGM_SWTEST_DENYLIST = 0,
    DCGM_SWTEST_NVML_LIBRARY = 1,
    DCGM_SWTEST_CUDA_MAIN_LIBRARY = 2,
    DCGM_SWTEST_CUDA_RUNTIME_LIBRARY = 3,
    DCGM_SWTEST_PERMISSIONS = 4,
    DCGM_SWTEST_PERSISTENCE_MODE = 5,
    DCGM_SWTEST_ENVIRONMENT = 6,
    DCGM_SWTEST_PAGE_RETIREMENT = 7,
    DCGM_SWTEST_GRAPHICS_PROCESSES = 8,
    DCGM_SWTEST_INFOROM = 9,
    DCGM_SWTEST_FABRIC_MANAGER = 10,
} dcgmSoftwareTest_t;

typedef struct {
    uint32_t version;
    char data[DCGM_DIAG_AUX_DATA_LEN];
} dcgmDiagTestAuxData_v1;
#define dcgmDiagTestAuxData_version1 DCGM_VERSION_WORD(dcgmDiagTestAuxData_v1, 1)

typedef struct {
    char name[DCGM_DIAG_TEST_RUN_NAME_LEN];
    char pluginName[DCGM_DIAG_TEST_RUN_NAME_LEN];
    dcgmDiagResult_t result;
    uint8_t numErrors;
    uint8_t numInfo;
    uint8_t categoryIndex;
    uint8_t _unused;
    uint16_t numResults;
    uint8_t errorIndices[DCGM_DIAG_TEST_RUN_ERROR_INDICES_MAX];
    uint8_t infoIndices[DCGM_DIAG_TEST_RUN_INFO_INDICES_MAX_V2];
    uint16_t resultIndices[DCGM_DIAG_TEST_RUN_RESULTS_MAX];
    dcgmDiagTestAuxData_v1 auxData;
} dcgmDiagTestRun_v2;

typedef struct {
    dcgmGroupEntityPair_t entity;
    char serialNum[DCGM_MAX_STR_LENGTH];
    char skuDeviceId[DCGM_DEVICE_ID_LEN];
} dcgmDiagEntity_v1;

typedef struct {
    dcgmGroupEntityPair_t entity;
    uint32_t code;
    uint32_t category;
    uint32_t severity;
    char msg[DCGM_ERR_MSG_LENGTH];
    uint32_t testId;
} dcgmDiagError_v1;

typedef struct {
    dcgmGroupEntityPair_t entity;
    char msg[DCGM_ERR_MSG_LENGTH];
    uint32_t testId;
} dcgmDiagInfo_v1;

typedef struct {
    dcgmGroupEntityPair_t entity;
    dcgmDiagResult_t result;
    uint32_t testId;
} dcgmDiagEntityResult_v1;

typedef struct {
    uint32_t version;
    uint8_t numTests;
    uint8_t numErrors;
    uint8_t numInfo;
    uint8_t numCategories;
    uint16_t numEntities;
    uint16_t numResults;
    dcgmDiagTestRun_v2 tests[DCGM_DIAG_RESPONSE_TESTS_MAX];
    dcgmDiagEntity_v1 entities[DCGM_DIAG_RESPONSE_ENTITIES_MAX];
    dcgmDiagError_v1 errors[DCGM_DIAG_RESPONSE_ERRORS_MAX];
    dcgmDiagInfo_v1 info[DCGM_DIAG_RESPONSE_INFO_MAX_V2];
    dcgmDiagEntityResult_v1 results[DCGM_DIAG_RESPONSE_RESULTS_MAX];
    char categories[DCGM_DIAG_RESPONSE_CATEGORIES_MAX][DCGM_DIAG_RESPONSE_CATEGORY_LEN];
    char dcgmVersion[DCGM_VERSION_LEN];
    char driverVersion[DCGM_MAX_STR_LENGTH];
    char _unused[621952];
} dcgmDiagResponse_v12, dcgmDiagResponse_t;
#define dcgmDiagResponse_version12 DCGM_VERSION_WORD(dcgmDiagResponse_v12, 12)

typedef struct {
    uint32_t version;
    uint32_t flags;
    uint32_t debugLevel;
    dcgmGpuGrp_t groupId;
    dcgmPolicyValidation_t validate;
    char testNames[DCGM_MAX_TEST_NAMES][DCGM_MAX_TEST_NAMES_LEN];
    char testParms[DCGM_MAX_TEST_PARMS][DCGM_MAX_TEST_PARMS_LEN_V2];
    char fakeGpuList[DCGM_GPU_LIST_LEN];
    char debugLogFile[DCGM_PATH_LEN];
    char statsPath[DCGM_PATH_LEN];
    char configFileContents[DCGM_MAX_CONFIG_FILE_LEN];
    char clocksEventMask[DCGM_CLOCKS_EVENT_MASK_LEN];
    char pluginPath[DCGM_PATH_LEN];
    uint32_t currentIteration;
    uint32_t totalIterations;
    uint32_t timeoutSeconds;
    char _unusedBuf[128];
    uint32_t failCheckInterval;
    char expectedNumEntities[DCGM_EXPECTED_ENTITIES_LEN];
    char entityIds[DCGM_ENTITY_ID_LIST_LEN];
    uint32_t watchFrequency;
    char ignoreErrorCodes[DCGM_IGNORE_ERROR_MAX_LEN];
} dcgmRunDiag_v10, dcgmRunDiag_t;
#define dcgmRunDiag_version10 DCGM_VERSION_WORD(dcgmRunDiag_v10, 10)

typedef struct {
    uint32_t version;
    uint32_t flags;
    uint32_t debugLevel;
    dcgmGpuGrp_t groupId;
    dcgmPolicyValidation_t validate;
    char testNames[DCGM_MAX_TEST_NAMES][DCGM_MAX_TEST_NAMES_LEN];
    char testParms[DCGM_MAX_TEST_PARMS][DCGM_MAX_TEST_PARMS_LEN_V2];
    char fakeGpuList[DCGM_GPU_LIST_LEN];
    char debugLogFile[DCGM_PATH_LEN];
    char statsPath[DCGM_PATH_LEN];
    char configFileContents[DCGM_MAX_CONFIG_FILE_LEN];
    char clocksEventMask[DCGM_CLOCKS_EVENT_MASK_LEN];
    char pluginPath[DCGM_PATH_LEN];
    uint32_t currentIteration;
    uint32_t totalIterations;
    uint32_t timeoutSeconds;
    char _unusedBuf[128];
    uint32_t failCheckInterval;
    char expectedNumEntities[DCGM_EXPECTED_ENTITIES_LEN];
    char entityIds[DCGM_ENTITY_ID_LIST_LEN];
    uint32_t watchFrequency;
} dcgmRunDiag_v9;
#define dcgmRunDiag_version9 DCGM_VERSION_WORD(dcgmRunDiag_v9, 9)

typedef struct {
    uint32_t version;
    uint32_t flags;
    uint32_t debugLevel;
    dcgmGpuGrp_t groupId;
    dcgmPolicyValidation_t validate;
    char testNames[DCGM_MAX_TEST_NAMES][DCGM_MAX_TEST_NAMES_LEN];
    char testParms[DCGM_MAX_TEST_PARMS][DCGM_MAX_TEST_PARMS_LEN_V2];
    char fakeGpuList[DCGM_GPU_LIST_LEN];
    char gpuList[DCGM_GPU_LIST_LEN];
    char debugLogFile[DCGM_PATH_LEN];
    char statsPath[DCGM_PATH_LEN];
    char configFileContents[DCGM_MAX_CONFIG_FILE_LEN];
    char clocksEventMask[DCGM_CLOCKS_EVENT_MASK_LEN];
    char pluginPath[DCGM_PATH_LEN];
    uint32_t currentIteration;
    uint32_t totalIterations;
    uint32_t timeoutSeconds;
    char _unusedBuf[128];
    uint32_t failCheckInterval;
    char expectedNumEntities[DCGM_EXPECTED_ENTITIES_LEN];
} dcgmRunDiag_v8;
#define dcgmRunDiag_version8 DCGM_VERSION_WORD(dcgmRunDiag_v8, 8)

typedef struct {
    uint32_t version;
    uint32_t flags;
    uint32_t debugLevel;
    dcgmGpuGrp_t groupId;
    dcgmPolicyValidation_t validate;
    char testNames[DCGM_MAX_TEST_NAMES][DCGM_MAX_TEST_NAMES_LEN];
    char testParms[DCGM_MAX_TEST_PARMS][DCGM_MAX_TEST_PARMS];
    char fakeGpuList[DCGM_GPU_LIST_LEN];
    char gpuList[DCGM_GPU_LIST_LEN];
    char debugLogFile[DCGM_PATH_LEN];
    char statsPath[DCGM_PATH_LEN];
    char configFileContents[DCGM_MAX_CONFIG_FILE_LEN];
    char clocksEventMask[DCGM_CLOCKS_EVENT_MASK_LEN];
    char pluginPath[DCGM_PATH_LEN];
    uint32_t currentIteration;
    uint32_t totalIterations;
    uint32_t timeoutSeconds;
    char _unusedBuf[128];
    uint32_t failCheckInterval;
} dcgmRunDiag_v7;
#define dcgmRunDiag_version7 DCGM_VERSION_WORD(dcgmRunDiag_v7, 7)

typedef struct {
    char name[DCGM_DIAG_TEST_RUN_NAME_LEN];
    char pluginName[DCGM_DIAG_TEST_RUN_NAME_LEN];
    dcgmDiagResult_t result;
    uint8_t numErrors;
    uint8_t numInfo;
    uint8_t categoryIndex;
    uint8_t _unused;
    uint16_t numResults;
    uint8_t errorIndices[DCGM_DIAG_TEST_RUN_ERROR_INDICES_MAX];
    uint8_t infoIndices[DCGM_DIAG_TEST_RUN_INFO_INDICES_MAX];
    uint16_t resultIndices[DCGM_DIAG_TEST_RUN_RESULTS_MAX];
    dcgmDiagTestAuxData_v1 auxData;
} dcgmDiagTestRun_v1;

typedef struct {
    uint32_t version;
    uint8_t numTests;
    uint8_t numErrors;
    uint8_t numInfo;
    uint8_t numCategories;
    uint16_t numEntities;
    uint16_t numResults;
    dcgmDiagTestRun_v1 tests[DCGM_DIAG_RESPONSE_TESTS_MAX];
    dcgmDiagEntity_v1 entities[DCGM_DIAG_RESPONSE_ENTITIES_MAX];
    dcgmDiagError_v1 errors[DCGM_DIAG_RESPONSE_ERRORS_MAX];
    dcgmDiagInfo_v1 info[DCGM_DIAG_RESPONSE_INFO_MAX];
    dcgmDiagEntityResult_v1 results[DCGM_DIAG_RESPONSE_RESULTS_MAX];
    char categories[DCGM_DIAG_RESPONSE_CATEGORIES_MAX][DCGM_DIAG_RESPONSE_CATEGORY_LEN];
    char dcgmVersion[DCGM_VERSION_LEN];
    char driverVersion[DCGM_MAX_STR_LENGTH];
    char _unused[682880];
} dcgmDiagResponse_v11;
#define dcgmDiagResponse_version11 DCGM_VERSION_WORD(dcgmDiagResponse_v11, 11)

typedef struct {
    dcgmDiagResult_t status;
    dcgmDiagErrorDetail_v2 error[DCGM_MAX_ERRORS];
    char info[DCGM_ERR_MSG_LENGTH];
} dcgmDiagTestResult_v3;

typedef struct {
    uint32_t gpuId;
    uint32_t hwDiagnosticReturn;
    dcgmDiagTestResult_v3 results[DCGM_PER_GPU_TEST_COUNT_V8];
} dcgmDiagResponsePerGpu_v5;

typedef struct {
    uint32_t version;
    uint32_t gpuCount;
    uint32_t levelOneTestCount;
    dcgmDiagTestResult_v3 levelOneResults[LEVEL_ONE_MAX_RESULTS];
    dcgmDiagResponsePerGpu_v5 perGpuResponses[DCGM_MAX_NUM_DEVICES];
    dcgmDiagErrorDetail_v2 systemError;
    char devIds[DCGM_MAX_NUM_DEVICES][DCGM_DEVICE_ID_LEN];
    char devSerials[DCGM_MAX_NUM_DEVICES][DCGM_MAX_STR_LENGTH];
    char dcgmVersion[DCGM_VERSION_LEN];
    char driverVersion[DCGM_MAX_STR_LENGTH];
    dcgmDiagTestAuxData_v1 auxDataPerTest[DCGM_PER_GPU_TEST_COUNT_V8];
} dcgmDiagResponse_v10;
#define dcgmDiagResponse_version10 DCGM_VERSION_WORD(dcgmDiagResponse_v10, 10)

typedef struct {
    uint32_t version;
    uint32_t gpuCount;
    uint32_t levelOneTestCount;
    dcgmDiagTestResult_v3 levelOneResults[LEVEL_ONE_MAX_RESULTS];
    dcgmDiagResponsePerGpu_v5 perGpuResponses[DCGM_MAX_NUM_DEVICES];
    dcgmDiagErrorDetail_v2 systemError;
    char devIds[DCGM_MAX_NUM_DEVICES][DCGM_DEVICE_ID_LEN];
    char devSerials[DCGM_MAX_NUM_DEVICES][DCGM_MAX_STR_LENGTH];
    char dcgmVersion[DCGM_VERSION_LEN];
    char driverVersion[DCGM_MAX_STR_LENGTH];
    char _unused[596];
} dcgmDiagResponse_v9;
#define dcgmDiagResponse_version9 DCGM_VERSION_WORD(dcgmDiagResponse_v9, 9)

typedef struct {
    dcgmDiagResult_t status;
    dcgmDiagErrorDetail_t error;
    char info[1024];
} dcgmDiagTestResult_v2;

typedef struct {
    uint32_t gpuId;
    uint32_t hwDiagnosticReturn;
    dcgmDiagTestResult_v2 results[DCGM_PER_GPU_TEST_COUNT_V8];
} dcgmDiagResponsePerGpu_v4;

typedef struct {
    uint32_t version;
    uint32_t gpuCount;
    uint32_t levelOneTestCount;
    dcgmDiagTestResult_v2 levelOneResults[LEVEL_ONE_MAX_RESULTS];
    dcgmDiagResponsePerGpu_v4 perGpuResponses[DCGM_MAX_NUM_DEVICES];
    dcgmDiagErrorDetail_t systemError;
    char devIds[DCGM_MAX_NUM_DEVICES][DCGM_DEVICE_ID_LEN];
    char dcgmVersion[DCGM_VERSION_LEN];
    char driverVersion[DCGM_MAX_STR_LENGTH];
    char _unused[596];
} dcgmDiagResponse_v8;
#define dcgmDiagResponse_version8 DCGM_VERSION_WORD(dcgmDiagResponse_v8, 8)

typedef struct {
    uint32_t gpuId;
    uint32_t hwDiagnosticReturn;
    dcgmDiagTestResult_v2 results[DCGM_PER_GPU_TEST_COUNT_V7];
} dcgmDiagResponsePerGpu_v3;

typedef struct {
    uint32_t version;
    uint32_t gpuCount;
    uint32_t levelOneTestCount;
    dcgmDiagTestResult_v2 levelOneResults[LEVEL_ONE_MAX_RESULTS];
    dcgmDiagResponsePerGpu_v3 perGpuResponses[DCGM_MAX_NUM_DEVICES];
    dcgmDiagErrorDetail_t systemError;
    char _unused[1024];
} dcgmDiagResponse_v7;
#define dcgmDiagResponse_version7 DCGM_VERSION_WORD(dcgmDiagResponse_v7, 7)

dcgmReturn_t dcgmRunDiagnostic(dcgmHandle_t handle, dcgmGpuGrp_t groupId,
                               dcgmDiagnosticLevel_t diagLevel, dcgmDiagResponse_v12 *diagResponse);
dcgmReturn_t dcgmActionValidate(dcgmHandle_t handle, dcgmGpuGrp_t groupId,
                                dcgmPolicyValidation_t validate, dcgmDiagResponse_v12 *response);
dcgmReturn_t dcgmActionValidate_v2(dcgmHandle_t handle, const dcgmRunDiag_v10 *drd,
                                   dcgmDiagResponse_v12 *response);
dcgmReturn_t dcgmDiagSendHeartbeat(dcgmHandle_t handle);
dcgmReturn_t dcgmPauseTelemetryForDiag(dcgmHandle_t handle);
dcgmReturn_t dcgmResumeTelemetryForDiag(dcgmHandle_t handle);
dcgmReturn_t dcgmStopDiagnostic(dcgmHandle_t handle);
