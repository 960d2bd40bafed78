/* The values that an engine has kept, and summaries of them. */
#include "base/util.h"
#include "compat/libdcgm/values.h"

enum {
    MOST_SAMPLES = WIRE_MAX_RECORD_BYTES / (sizeof(struct wire_record) + sizeof(int64_t)),
    NEARLY_FULL_BYTES = WIRE_MAX_RECORD_BYTES - sizeof(struct wire_record) - DCGM_MAX_BLOB_LENGTH,
};

struct history_pass {
    value_sink *sink;
    void *context;
    int64_t last_us;
    bool is_stopped;
};

static bool pass_on(const dcgmFieldValue_v2 *value, void *context)
{
    struct history_pass *pass = context;

    pass->last_us = value->ts;
    return pass->sink(value, pass->context);
}

/* Every sample of one series, in as many replies as that takes. DCGM_ST_NO_DATA if it has none. */
static dcgmReturn_t pour_series(dcgmHandle_t handle, struct wire_history request,
                                struct history_pass *pass)
{
    for (bool is_first = true;; is_first = false) {
        struct wire_history message = request;
        struct wire_rest rest;
        message.count = request.count != 0 ? request.count : MOST_SAMPLES;
        dcgmReturn_t result =
            session_call_with(handle, WIRE_HISTORY, &message, &rest, WIRE_CALL_TIMEOUT_NS);
        if (result != DCGM_ST_OK) {
            free(rest.memory);
            return result == DCGM_ST_NO_DATA && !is_first ? DCGM_ST_OK : result;
        }
        bool is_full = rest.size > NEARLY_FULL_BYTES;
        result = values_pour(&rest, pass_on, pass, &pass->is_stopped);
        if (result != DCGM_ST_OK || pass->is_stopped || !is_full || request.count != 0 ||
            pass->last_us < request.from_us || pass->last_us == INT64_MAX)
            return result;
        request.from_us = pass->last_us + 1;
    }
}

static void pour_blank(const struct wire_history *series, struct history_pass *pass)
{
    const dcgm_field_meta_t *meta = DcgmFieldGetById((uint16_t)series->field);
    dcgmFieldValue_v2 blank = {.entityGroupId = series->entity_group,
                               .entityId = series->entity,
                               .fieldId = (uint16_t)series->field,
                               .fieldType =
                                   meta != NULL ? (uint16_t)meta->fieldType : DCGM_FT_INT64,
                               .status = DCGM_ST_NO_DATA};

    if (blank.fieldType == DCGM_FT_DOUBLE)
        blank.value.dbl = DCGM_FP64_BLANK;
    else if (blank.fieldType == DCGM_FT_STRING)
        TEXT_COPY(blank.value.str, DCGM_STR_BLANK);
    else if (blank.fieldType != DCGM_FT_BINARY)
        blank.value.i64 = DCGM_INT64_BLANK;
    pass->is_stopped = !pass->sink(&blank, pass->context);
}

/*
 * The engine's time is taken first and bounds every series. Whatever it stores afterwards has a
 * later time, and so comes with the next call.
 */
static dcgmReturn_t since(dcgmHandle_t handle, dcgmGpuGrp_t group_id, const uint16_t *fields,
                          uint32_t field_count, int64_t since_us, int64_t *next_us,
                          struct value_callback callback)
{
    struct wire_group_info group = {.group = id_of(group_id),
                                    .info.version = dcgmGroupInfo_version3};
    struct history_pass pass = {.sink = value_call_back, .context = &callback};
    dcgmReturn_t result = session_call(handle, WIRE_GROUP_INFO, &group);

    if (result != DCGM_ST_OK)
        return result;
    if (group.info.count > ARRAY_LEN(group.info.entityList) || group.now_us == INT64_MAX)
        return DCGM_ST_GENERIC_ERROR;
    for (uint32_t i = 0; i < group.info.count && callback.of_gpus != NULL; i++) {
        if (group.info.entityList[i].entityGroupId != DCGM_FE_GPU)
            return DCGM_ST_NOT_SUPPORTED;
    }
    for (size_t i = 0; i < (size_t)group.info.count * field_count; i++) {
        const dcgmGroupEntityPair_t *entity = &group.info.entityList[i / field_count];
        const struct wire_history series = {.entity_group = entity->entityGroupId,
                                            .entity = entity->entityId,
                                            .field = fields[i % field_count],
                                            .from_us = since_us,
                                            .to_us = group.now_us,
                                            .order = DCGM_ORDER_ASCENDING};
        result = pour_series(handle, series, &pass);
        if (result == DCGM_ST_NO_DATA)
            pour_blank(&series, &pass);
        else if (result != DCGM_ST_OK)
            return result;
        if (pass.is_stopped)
            return DCGM_ST_OK;
    }
    *next_us = group.now_us + 1;
    return DCGM_ST_OK;
}

static dcgmReturn_t since_of_field_group(dcgmHandle_t handle, dcgmGpuGrp_t group,
                                         dcgmFieldGrp_t field_group, int64_t since_us,
                                         int64_t *next_us, struct value_callback callback)
{
    dcgmFieldGroupInfo_v1 fields = {.version = dcgmFieldGroupInfo_version1,
                                    .fieldGroupId = field_group};

    if (next_us == NULL || (callback.of_gpus == NULL && callback.of_entities == NULL))
        return DCGM_ST_BADPARAM;
    *next_us = since_us;
    dcgmReturn_t result = dcgmFieldGroupGetInfo(handle, &fields);
    if (result != DCGM_ST_OK)
        return result;
    if (fields.numFieldIds > ARRAY_LEN(fields.fieldIds))
        return DCGM_ST_GENERIC_ERROR;
    return since(handle, group, fields.fieldIds, fields.numFieldIds, since_us, next_us, callback);
}

dcgmReturn_t dcgmGetValuesSince(dcgmHandle_t handle, dcgmGpuGrp_t groupId,
                                dcgmFieldGrp_t fieldGroupId, int64_t sinceTimestamp,
                                int64_t *nextSinceTimestamp, dcgmFieldValueEnumeration_f enumCB,
                                void *userData)
{
    return since_of_field_group(handle, groupId, fieldGroupId, sinceTimestamp, nextSinceTimestamp,
                                (struct value_callback){enumCB, NULL, userData});
}

dcgmReturn_t dcgmGetValuesSince_v2(dcgmHandle_t handle, dcgmGpuGrp_t groupId,
                                   dcgmFieldGrp_t fieldGroupId, int64_t sinceTimestamp,
                                   int64_t *nextSinceTimestamp,
                                   dcgmFieldValueEntityEnumeration_f enumCB, void *userData)
{
    return since_of_field_group(handle, groupId, fieldGroupId, sinceTimestamp, nextSinceTimestamp,
                                (struct value_callback){NULL, enumCB, userData});
}

dcgmReturn_t dcgmGetFieldValuesSince(dcgmHandle_t handle, dcgmGpuGrp_t groupId,
                                     int64_t sinceTimestamp, const uint16_t *fieldIds,
                                     int32_t numFieldIds, int64_t *nextSinceTimestamp,
                                     dcgmFieldValueEnumeration_f enumCB, void *userData)
{
    if (fieldIds == NULL || numFieldIds < 1 || nextSinceTimestamp == NULL || enumCB == NULL)
        return DCGM_ST_BADPARAM;
    *nextSinceTimestamp = sinceTimestamp;
    return since(handle, groupId, fieldIds, (uint32_t)numFieldIds, sinceTimestamp,
                 nextSinceTimestamp, (struct value_callback){enumCB, NULL, userData});
}

struct sample_array {
    dcgmFieldValue_v1 *values;
    int32_t room, count;
};

static bool store(const dcgmFieldValue_v2 *value, void *context)
{
    struct sample_array *array = context;

    value_to_v1(value, &array->values[array->count]);
    return ++array->count < array->room;
}

dcgmReturn_t dcgmGetMultipleValuesForField(dcgmHandle_t handle, int32_t gpuId, uint16_t fieldId,
                                           int32_t *count, int64_t startTs, int64_t endTs,
                                           dcgmOrder_t order, dcgmFieldValue_v1 *values)
{
    if (count == NULL || *count < 1 || values == NULL)
        return DCGM_ST_BADPARAM;
    struct sample_array array = {.values = values, .room = *count};
    const struct wire_history series = {.entity_group = DCGM_FE_GPU,
                                        .entity = (uint32_t)gpuId,
                                        .field = fieldId,
                                        .from_us = startTs,
                                        .to_us = endTs,
                                        .order = order,
                                        .count = (uint32_t)min_i64(*count, MOST_SAMPLES)};
    dcgmReturn_t result =
        pour_series(handle, series, &(struct history_pass){.sink = store, .context = &array});
    *count = array.count;
    return result;
}

/* A long double holds every 64-bit integer exactly, on x86-64 and on aarch64. */
struct field_summary {
    long double min, max, sum, integral, first, last;
    int64_t count, last_us;
    bool follows_blank;
};

static bool summarise(const dcgmFieldValue_v2 *value, void *context)
{
    struct field_summary *summary = context;
    bool is_real = value->fieldType == DCGM_FT_DOUBLE;
    long double number = is_real ? value->value.dbl : (long double)value->value.i64;

    if (value->status != DCGM_ST_OK ||
        !(number < (is_real ? DCGM_FP64_BLANK : (long double)DCGM_INT64_BLANK))) {
        summary->follows_blank = true;
        return true;
    }
    if (summary->count++ == 0)
        summary->min = summary->max = summary->first = number;
    else if (!summary->follows_blank) /* nothing is known of the time around a blank */
        summary->integral +=
            (number + summary->last) / 2 * ((long double)value->ts - summary->last_us);
    summary->min = number < summary->min ? number : summary->min;
    summary->max = number > summary->max ? number : summary->max;
    summary->sum += number;
    summary->last = number;
    summary->last_us = value->ts;
    summary->follows_blank = false;
    return true;
}

dcgmReturn_t dcgmGetFieldSummary(dcgmHandle_t handle, dcgmFieldSummaryRequest_v1 *request)
{
    struct field_summary summary = {0};
    dcgmReturn_t result = check_version(request, dcgmFieldSummaryRequest_version1);

    if (result != DCGM_ST_OK)
        return result;
    const dcgm_field_meta_t *meta = DcgmFieldGetById(request->fieldId);
    if (meta == NULL)
        return DCGM_ST_BADPARAM;
    if (meta->fieldType != DCGM_FT_DOUBLE && meta->fieldType != DCGM_FT_INT64)
        return DCGM_ST_FIELD_UNSUPPORTED_BY_API;
    const struct wire_history series = {.entity_group = request->entityGroupId,
                                        .entity = request->entityId,
                                        .field = request->fieldId,
                                        .from_us = (int64_t)request->startTime,
                                        .to_us = (int64_t)request->endTime,
                                        .order = DCGM_ORDER_ASCENDING};
    result =
        pour_series(handle, series, &(struct history_pass){.sink = summarise, .context = &summary});
    if (result != DCGM_ST_OK || summary.count == 0)
        return result != DCGM_ST_OK ? result : DCGM_ST_NO_DATA;

    /* In the order of the mask's bits. The integral is over microseconds. */
    const long double all[DCGM_SUMMARY_SIZE] = {summary.min,
                                                summary.max,
                                                summary.sum / summary.count,
                                                summary.sum,
                                                (long double)summary.count,
                                                summary.integral,
                                                summary.last - summary.first};
    dcgmSummaryResponse_t *response = &request->response;
    *response = (dcgmSummaryResponse_t){.fieldType = (uint32_t)meta->fieldType};
    for (unsigned i = 0; i < DCGM_SUMMARY_SIZE; i++) {
        if ((request->summaryTypeMask >> i & 1) == 0)
            continue;
        if (meta->fieldType == DCGM_FT_DOUBLE)
            response->values[response->summaryCount++].fp64 = (double)all[i];
        else
            response->values[response->summaryCount++].i64 =
                all[i] < DCGM_INT64_BLANK && all[i] > INT64_MIN ? (int64_t)all[i]
                                                                : DCGM_INT64_BLANK;
    }
    return DCGM_ST_OK;
}
