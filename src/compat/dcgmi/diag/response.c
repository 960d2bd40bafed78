#include "compat/dcgmi/diag/response.h"

#include "compat/dcgmi/outcome.h"
#include "compat/dcgmi/version.h"

#include <stdio.h>
#include <string.h>

/* As in dcgmi's JSON, a warning is a failure: clients look only for those. */
static dcgmDiagResult_t result_of(enum diag_status status)
{
    return status == DIAG_SKIP   ? DCGM_DIAG_RESULT_SKIP
           : status == DIAG_PASS ? DCGM_DIAG_RESULT_PASS
                                 : DCGM_DIAG_RESULT_FAIL;
}

static dcgmGroupEntityPair_t entity_of(struct optional_integer gpu)
{
    return (dcgmGroupEntityPair_t){gpu.known ? DCGM_FE_GPU : DCGM_FE_NONE, (uint32_t)gpu.value};
}

static bool add_error(dcgmDiagResponse_v12 *out, dcgmGroupEntityPair_t entity,
                      const struct dcgm_error *error, const char *text, uint32_t test)
{
    if (out->numErrors == ARRAY_LEN(out->errors))
        return false;
    dcgmDiagError_v1 *entry = &out->errors[out->numErrors++];
    *entry = (dcgmDiagError_v1){entity, error->id, error->category, error->severity, "", test};
    TEXT_COPY(entry->msg, text);
    return true;
}

void diag_response_add_error(dcgmDiagResponse_v12 *out, unsigned code, const char *text)
{
    add_error(out, entity_of((struct optional_integer){0}), dcgm_error_of_id(code), text,
              DCGM_DIAG_RESPONSE_SYSTEM_ERROR);
}

static void add_result(dcgmDiagResponse_v12 *out, uint32_t id, const struct diag_result *result)
{
    dcgmDiagTestRun_v2 *test = &out->tests[id];
    dcgmGroupEntityPair_t entity = entity_of(result->gpu);

    if (result->gpu.known || result->status > DIAG_PASS) {
        test->resultIndices[test->numResults++] = out->numResults;
        out->results[out->numResults++] =
            (dcgmDiagEntityResult_v1){entity, result_of(result->status), id};
    }
    FOR_EACH(message, result->messages) {
        if (message->error != NULL && add_error(out, entity, message->error, message->text, id)) {
            test->errorIndices[test->numErrors++] = (uint8_t)(out->numErrors - 1);
        } else if (message->error == NULL && out->numInfo < ARRAY_LEN(out->info)) {
            test->infoIndices[test->numInfo++] = out->numInfo;
            out->info[out->numInfo] = (dcgmDiagInfo_v1){.entity = entity, .testId = id};
            TEXT_COPY(out->info[out->numInfo].msg, message->text);
            out->numInfo++;
        }
    }
}

static void add_test(dcgmDiagResponse_v12 *out, const struct diag_outcome *outcome)
{
    const struct diag_test_row *row = &diag_tests[outcome->test];
    uint32_t id = out->numTests++;
    dcgmDiagTestRun_v2 *test = &out->tests[id];

    if (out->numCategories == 0 ||
        strcmp(out->categories[out->numCategories - 1], row->category) != 0)
        text_copy(out->categories[out->numCategories++], sizeof(out->categories[0]), row->category);
    TEXT_COPY(test->name, row->name);
    TEXT_COPY(test->pluginName, row->name);
    test->categoryIndex = (uint8_t)(out->numCategories - 1);
    test->result = result_of(outcome->status);
    FOR_EACH(gpu, outcome->gpus)
        add_result(out, id, gpu);
    add_result(out, id, &outcome->node);
}

void diag_response_write(const struct diag_run *run, dcgmDiagResponse_v12 *out)
{
    TEXT_COPY(out->dcgmVersion, DCGM_INTERFACE_VERSION);
    TEXT_COPY(out->driverVersion, run->report->driver);
    if (run->error != NULL)
        diag_response_add_error(
            out, run->outcome == OUTCOME_STOPPED ? DCGM_FR_ABORTED : DCGM_FR_INTERNAL, run->error);
    FOR_EACH(gpu, run->report->gpus) {
        if (!gpu->gpu.known)
            continue;
        dcgmDiagEntity_v1 *entity = &out->entities[out->numEntities++];
        entity->entity = entity_of(gpu->gpu);
        TEXT_COPY(entity->serialNum, gpu->serial[0] != '\0' ? gpu->serial : DCGM_STR_BLANK);
        if (gpu->device_id.known)
            snprintf(entity->skuDeviceId, sizeof(entity->skuDeviceId), "%04x",
                     (uint16_t)gpu->device_id.value);
    }
    FOR_EACH(test, run->tests)
        add_test(out, test);
}

#define COPY(to, from, member) memcpy(&(to)->member, &(from)->member, sizeof((to)->member))

void diag_response_to_v11(const dcgmDiagResponse_v12 *from, dcgmDiagResponse_v11 *out)
{
    out->numTests = from->numTests;
    out->numErrors = from->numErrors;
    out->numInfo = (uint8_t)min_i64(from->numInfo, ARRAY_LEN(out->info));
    out->numCategories = from->numCategories;
    out->numEntities = from->numEntities;
    out->numResults = from->numResults;
    COPY(out, from, entities);
    COPY(out, from, errors);
    COPY(out, from, info);
    COPY(out, from, results);
    COPY(out, from, categories);
    COPY(out, from, dcgmVersion);
    COPY(out, from, driverVersion);
    for (size_t i = 0; i < from->numTests; i++) {
        const dcgmDiagTestRun_v2 *whole = &from->tests[i];
        dcgmDiagTestRun_v1 *test = &out->tests[i];
        memcpy(test, whole, offsetof(dcgmDiagTestRun_v1, infoIndices));
        COPY(test, whole, resultIndices);
        for (test->numInfo = 0;
             test->numInfo < whole->numInfo && whole->infoIndices[test->numInfo] < out->numInfo;
             test->numInfo++)
            test->infoIndices[test->numInfo] = whole->infoIndices[test->numInfo];
    }
}
