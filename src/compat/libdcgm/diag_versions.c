#include "compat/libdcgm/diag.h"

#include "base/util.h"

#include <string.h>

#define COPY(to, from, member) memcpy((to)->member, (from)->member, sizeof((from)->member))

/* Versions 7 and 8 have the same members, but for one, at different offsets. */
#define UPGRADE(old, out)                                                 \
    do {                                                                  \
        memcpy(out, old, offsetof(dcgmRunDiag_v10, testParms));           \
        for (size_t i = 0; i < DCGM_MAX_TEST_PARMS; i++)                  \
            COPY(out, old, testParms[i]);                                 \
        COPY(out, old, fakeGpuList);                                      \
        COPY(out, old, debugLogFile);                                     \
        COPY(out, old, statsPath);                                        \
        COPY(out, old, configFileContents);                               \
        COPY(out, old, clocksEventMask);                                  \
        COPY(out, old, pluginPath);                                       \
        memcpy((out)->entityIds, (old)->gpuList, sizeof((old)->gpuList)); \
        (out)->currentIteration = (old)->currentIteration;                \
        (out)->totalIterations = (old)->totalIterations;                  \
        (out)->timeoutSeconds = (old)->timeoutSeconds;                    \
        (out)->failCheckInterval = (old)->failCheckInterval;              \
        if ((old)->gpuList[0] != '\0')                                    \
            (out)->groupId = DCGM_GROUP_NULL;                             \
    } while (0)

bool diag_request_upgrade(const void *given, dcgmRunDiag_v10 *out)
{
    const dcgmRunDiag_v7 *v7 = given;
    const dcgmRunDiag_v8 *v8 = given;

    switch (v7->version) {
    case dcgmRunDiag_version7:
        UPGRADE(v7, out);
        break;
    case dcgmRunDiag_version8:
        UPGRADE(v8, out);
        COPY(out, v8, expectedNumEntities);
        break;
    case dcgmRunDiag_version9:
        memcpy(out, given, sizeof(dcgmRunDiag_v9));
        break;
    case dcgmRunDiag_version10:
        memcpy(out, given, sizeof(*out));
        break;
    default:
        return false;
    }
    out->version = dcgmRunDiag_version10;
    return true;
}

bool diag_response_is_old(uint32_t version)
{
    return version == dcgmDiagResponse_version7 || version == dcgmDiagResponse_version8 ||
           version == dcgmDiagResponse_version9 || version == dcgmDiagResponse_version10;
}

/* The old responses have a place for each GPU and test, and one for each check of the software. */
static unsigned index_of_test(const char *name)
{
    static const char *const names[] = {
        [DCGM_MEMORY_INDEX] = "memory",
        [DCGM_DIAGNOSTIC_INDEX] = "diagnostic",
        [DCGM_PCI_INDEX] = "pcie",
        [DCGM_SM_STRESS_INDEX] = "sm_stress",
        [DCGM_TARGETED_STRESS_INDEX] = "targeted_stress",
        [DCGM_TARGETED_POWER_INDEX] = "targeted_power",
        [DCGM_MEMORY_BANDWIDTH_INDEX] = "memory_bandwidth",
        [DCGM_MEMTEST_INDEX] = "memtest",
        [DCGM_SOFTWARE_INDEX] = "software",
        [DCGM_CONTEXT_CREATE_INDEX] = "context_create",
    };

    for (unsigned i = 0; i < ARRAY_LEN(names); i++) {
        if (names[i] != NULL && strncmp(name, names[i], DCGM_DIAG_TEST_RUN_NAME_LEN) == 0)
            return i == DCGM_CONTEXT_CREATE_INDEX ? DCGM_MEMORY_INDEX : i; /* it runs alone */
    }
    return DCGM_UNKNOWN_INDEX;
}

static dcgmSoftwareTest_t software_check_of(uint32_t code)
{
    switch (code) {
    case DCGM_FR_DENYLISTED_DRIVER:
        return DCGM_SWTEST_DENYLIST;
    case DCGM_FR_CANNOT_OPEN_LIB:
    case DCGM_FR_CUDA_API:
        return DCGM_SWTEST_CUDA_MAIN_LIBRARY;
    case DCGM_FR_NO_ACCESS_TO_FILE:
    case DCGM_FR_DEVICE_COUNT_MISMATCH:
        return DCGM_SWTEST_PERMISSIONS;
    case DCGM_FR_PERSISTENCE_MODE:
        return DCGM_SWTEST_PERSISTENCE_MODE;
    case DCGM_FR_BAD_CUDA_ENV:
        return DCGM_SWTEST_ENVIRONMENT;
    case DCGM_FR_GRAPHICS_PROCESSES:
        return DCGM_SWTEST_GRAPHICS_PROCESSES;
    case DCGM_FR_CORRUPT_INFOROM:
        return DCGM_SWTEST_INFOROM;
    case DCGM_FR_FABRIC_PROBE_STATE:
        return DCGM_SWTEST_FABRIC_MANAGER;
    default:
        return dcgmErrorGetCategoryByCode(code) == DCGM_FR_EC_HARDWARE_MEMORY
                   ? DCGM_SWTEST_PAGE_RETIREMENT
                   : DCGM_SWTEST_NVML_LIBRARY;
    }
}

static bool is_gpu(dcgmGroupEntityPair_t entity)
{
    return entity.entityGroupId == DCGM_FE_GPU && entity.entityId < DCGM_MAX_NUM_DEVICES;
}

static unsigned index_of_id(const dcgmDiagResponse_v12 *from, uint32_t test)
{
    return test < ARRAY_LEN(from->tests) ? index_of_test(from->tests[test].name)
                                         : DCGM_UNKNOWN_INDEX;
}

/* NULL if it has no place. */
static dcgmDiagTestResult_v3 *place_of(const dcgmDiagResponse_v12 *from, uint32_t test,
                                       dcgmGroupEntityPair_t entity, dcgmDiagResponse_v10 *out)
{
    unsigned index = index_of_id(from, test);

    return index < DCGM_PER_GPU_TEST_COUNT_V8 && is_gpu(entity)
               ? &out->perGpuResponses[entity.entityId].results[index]
               : NULL;
}

static void add_error(const dcgmDiagResponse_v12 *from, const dcgmDiagError_v1 *error,
                      dcgmDiagResponse_v10 *out)
{
    dcgmDiagTestResult_v3 *place = place_of(from, error->testId, error->entity, out);
    size_t at = 0;

    if (index_of_id(from, error->testId) == DCGM_SOFTWARE_INDEX) {
        place = &out->levelOneResults[software_check_of(error->code)];
        place->status = from->tests[error->testId].result;
    }
    while (place != NULL && at < DCGM_MAX_ERRORS && place->error[at].code != DCGM_FR_OK)
        at++;
    dcgmDiagErrorDetail_v2 *detail = place != NULL ? &place->error[at] : &out->systemError;
    if (at == DCGM_MAX_ERRORS || detail->code != DCGM_FR_OK)
        return;
    *detail =
        (dcgmDiagErrorDetail_v2){"", is_gpu(error->entity) ? (int32_t)error->entity.entityId : -1,
                                 error->code, error->category, error->severity};
    TEXT_COPY(detail->msg, error->msg);
}

static void start_v10(const dcgmDiagResponse_v12 *from, dcgmDiagResponse_v10 *out)
{
    dcgmDiagResult_t software = DCGM_DIAG_RESULT_NOT_RUN;

    /* An error then fails the check that it belongs to. */
    for (uint32_t test = 0; test < from->numTests; test++) {
        if (index_of_id(from, test) == DCGM_SOFTWARE_INDEX)
            software =
                from->tests[test].result == DCGM_DIAG_RESULT_FAIL && from->tests[test].numErrors > 0
                    ? DCGM_DIAG_RESULT_PASS
                    : from->tests[test].result;
    }
    out->levelOneTestCount = DCGM_SWTEST_COUNT;
    for (size_t i = 0; i < ARRAY_LEN(out->levelOneResults); i++)
        out->levelOneResults[i].status =
            i < DCGM_SWTEST_COUNT && i != DCGM_SWTEST_CUDA_RUNTIME_LIBRARY
                ? software
                : DCGM_DIAG_RESULT_NOT_RUN;
    for (size_t gpu = 0; gpu < DCGM_MAX_NUM_DEVICES; gpu++) {
        out->perGpuResponses[gpu].gpuId = DCGM_MAX_NUM_DEVICES;
        for (size_t i = 0; i < DCGM_PER_GPU_TEST_COUNT_V8; i++)
            out->perGpuResponses[gpu].results[i].status = DCGM_DIAG_RESULT_NOT_RUN;
    }
    COPY(out, from, dcgmVersion);
    COPY(out, from, driverVersion);
}

static void fill_v10(const dcgmDiagResponse_v12 *from, dcgmDiagResponse_v10 *out)
{
    dcgmDiagTestResult_v3 *place;

    start_v10(from, out);
    for (size_t i = 0; i < from->numEntities && i < ARRAY_LEN(from->entities); i++) {
        uint32_t gpu = from->entities[i].entity.entityId;
        if (!is_gpu(from->entities[i].entity))
            continue;
        out->gpuCount++;
        out->perGpuResponses[gpu].gpuId = gpu;
        TEXT_COPY(out->devIds[gpu], from->entities[i].skuDeviceId);
        TEXT_COPY(out->devSerials[gpu], from->entities[i].serialNum);
    }
    for (size_t i = 0; i < from->numResults && i < ARRAY_LEN(from->results); i++) {
        if ((place = place_of(from, from->results[i].testId, from->results[i].entity, out)) != NULL)
            place->status = from->results[i].result;
    }
    for (size_t i = 0; i < from->numErrors && i < ARRAY_LEN(from->errors); i++)
        add_error(from, &from->errors[i], out);
    for (size_t i = 0; i < from->numInfo && i < ARRAY_LEN(from->info); i++) {
        if ((place = place_of(from, from->info[i].testId, from->info[i].entity, out)) == NULL)
            continue;
        size_t length = strlen(place->info);
        if (length > 0 && length < sizeof(place->info) - 1)
            place->info[length++] = ' ';
        text_copy(place->info + length, sizeof(place->info) - length, from->info[i].msg);
    }
}

static void shorten_error(const dcgmDiagErrorDetail_v2 *from, dcgmDiagErrorDetail_t *out)
{
    TEXT_COPY(out->msg, from->msg);
    out->code = from->code;
}

/* These keep a test's first error only. */
static void shorten_results(const dcgmDiagTestResult_v3 *from, dcgmDiagTestResult_v2 *out,
                            size_t count)
{
    for (size_t i = 0; i < count; i++) {
        out[i].status = from[i].status;
        shorten_error(&from[i].error[0], &out[i].error);
        TEXT_COPY(out[i].info, from[i].info);
    }
}

#define SHORTEN(from, out)                                                                         \
    do {                                                                                           \
        memset(&(out)->gpuCount, 0, sizeof(*(out)) - sizeof((out)->version));                      \
        (out)->gpuCount = (from)->gpuCount;                                                        \
        (out)->levelOneTestCount = (from)->levelOneTestCount;                                      \
        shorten_results((from)->levelOneResults, (out)->levelOneResults, LEVEL_ONE_MAX_RESULTS);   \
        for (size_t i = 0; i < DCGM_MAX_NUM_DEVICES; i++) {                                        \
            (out)->perGpuResponses[i].gpuId = (from)->perGpuResponses[i].gpuId;                    \
            shorten_results((from)->perGpuResponses[i].results, (out)->perGpuResponses[i].results, \
                            ARRAY_LEN((out)->perGpuResponses[i].results));                         \
        }                                                                                          \
        shorten_error(&(from)->systemError, &(out)->systemError);                                  \
    } while (0)

bool diag_response_downgrade(const dcgmDiagResponse_v12 *response, void *out)
{
    dcgmDiagResponse_v10 *v10 = calloc(1, sizeof(*v10));
    dcgmDiagResponse_v8 *v8 = out;
    dcgmDiagResponse_v7 *v7 = out;

    if (v10 == NULL)
        return false;
    v10->version = *(uint32_t *)out;
    fill_v10(response, v10);
    if (v10->version == dcgmDiagResponse_version7) {
        SHORTEN(v10, v7);
    } else if (v10->version == dcgmDiagResponse_version8) {
        SHORTEN(v10, v8);
        COPY(v8, v10, devIds);
        COPY(v8, v10, dcgmVersion);
        COPY(v8, v10, driverVersion);
    } else {
        /* Version 10 only adds to the end of 9. */
        memcpy(out, v10,
               v10->version == dcgmDiagResponse_version9 ? sizeof(dcgmDiagResponse_v9)
                                                         : sizeof(*v10));
    }
    free(v10);
    return true;
}
