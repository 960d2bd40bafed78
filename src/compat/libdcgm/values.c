/* The latest values. */
#include "compat/libdcgm/values.h"

#include "base/util.h"
#include "compat/wire/client/records.h"

#include <string.h>

size_t value_size(unsigned type, const char *bytes)
{
    if (type == DCGM_FT_STRING)
        return strnlen(bytes, DCGM_MAX_STR_LENGTH - 1) + 1;
    return type == DCGM_FT_BINARY ? DCGM_MAX_BLOB_LENGTH : sizeof(int64_t);
}

void value_to_v1(const dcgmFieldValue_v2 *value, dcgmFieldValue_v1 *out)
{
    out->version = dcgmFieldValue_version1;
    out->fieldId = value->fieldId;
    out->fieldType = value->fieldType;
    out->status = value->status;
    out->ts = value->ts;
    memcpy(&out->value, &value->value, value_size(value->fieldType, value->value.str));
}

dcgmReturn_t values_pour(struct wire_rest *rest, value_sink *sink, void *context, bool *is_stopped)
{
    dcgmFieldValue_v2 value;
    bool goes_on = true;

    while (goes_on && wire_record_take(rest, &value))
        goes_on = sink(&value, context);
    free(rest->memory);
    if (is_stopped != NULL)
        *is_stopped = !goes_on;
    return goes_on && rest->size > 0 ? DCGM_ST_GENERIC_ERROR : DCGM_ST_OK;
}

static dcgmReturn_t ask_latest(dcgmHandle_t handle, struct wire_latest *message, value_sink *sink,
                               void *context)
{
    struct wire_rest rest;
    dcgmReturn_t result =
        session_call_with(handle, WIRE_LATEST, message, &rest, WIRE_CALL_TIMEOUT_NS);

    if (result == DCGM_ST_OK)
        return values_pour(&rest, sink, context, NULL);
    free(rest.memory);
    return result;
}

dcgmReturn_t values_of_list(dcgmHandle_t handle, const dcgmGroupEntityPair_t *entities,
                            uint32_t entity_count, const uint16_t *fields, uint32_t field_count,
                            uint32_t flags, value_sink *sink, void *context)
{
    struct wire_latest message = {
        .terms = {.entity_count = entity_count, .field_count = field_count, .flags = flags}};

    if (entities == NULL || entity_count == 0 || entity_count > ARRAY_LEN(message.entities) ||
        fields == NULL || field_count == 0 || field_count > ARRAY_LEN(message.terms.fields))
        return DCGM_ST_BADPARAM;
    memcpy(message.entities, entities, entity_count * sizeof(*entities));
    memcpy(message.terms.fields, fields, field_count * sizeof(*fields));
    return ask_latest(handle, &message, sink, context);
}

/* The caller's array, in one version or the other. No engine can make us write beyond it. */
struct value_array {
    dcgmFieldValue_v1 *v1;
    dcgmFieldValue_v2 *v2;
    size_t room, count;
};

static bool store(const dcgmFieldValue_v2 *value, void *context)
{
    struct value_array *array = context;

    if (array->v1 != NULL)
        value_to_v1(value, &array->v1[array->count]);
    else
        memcpy(&array->v2[array->count], value,
               offsetof(dcgmFieldValue_v2, value) + value_size(value->fieldType, value->value.str));
    return ++array->count < array->room;
}

static dcgmReturn_t fill(dcgmHandle_t handle, const dcgmGroupEntityPair_t *entities,
                         uint32_t entity_count, const uint16_t *fields, uint32_t field_count,
                         uint32_t flags, struct value_array array)
{
    if (array.v1 == NULL && array.v2 == NULL)
        return DCGM_ST_BADPARAM;
    array.room = (size_t)entity_count * field_count;
    dcgmReturn_t result =
        values_of_list(handle, entities, entity_count, fields, field_count, flags, store, &array);
    return result == DCGM_ST_OK && array.count < array.room ? DCGM_ST_GENERIC_ERROR : result;
}

dcgmReturn_t dcgmEntitiesGetLatestValues(dcgmHandle_t handle, const dcgmGroupEntityPair_t *entities,
                                         uint32_t entityCount, const uint16_t *fields,
                                         uint32_t fieldCount, uint32_t flags,
                                         dcgmFieldValue_v2 *values)
{
    return fill(handle, entities, entityCount, fields, fieldCount, flags,
                (struct value_array){.v2 = values});
}

dcgmReturn_t dcgmEntityGetLatestValues(dcgmHandle_t handle, dcgm_field_entity_group_t entityGroup,
                                       int32_t entityId, const uint16_t *fields, uint32_t count,
                                       dcgmFieldValue_v1 *values)
{
    return fill(handle, &(dcgmGroupEntityPair_t){entityGroup, (uint32_t)entityId}, 1, fields, count,
                0, (struct value_array){.v1 = values});
}

dcgmReturn_t dcgmGetLatestValuesForFields(dcgmHandle_t handle, int32_t gpuId,
                                          const uint16_t *fields, uint32_t count,
                                          dcgmFieldValue_v1 *values)
{
    return dcgmEntityGetLatestValues(handle, DCGM_FE_GPU, gpuId, fields, count, values);
}

bool value_call_back(const dcgmFieldValue_v2 *value, void *context)
{
    const struct value_callback *callback = context;
    dcgmFieldValue_v1 old;

    value_to_v1(value, &old);
    if (callback->of_entities != NULL)
        return callback->of_entities(value->entityGroupId, value->entityId, &old, 1,
                                     callback->user_data) == 0;
    return value->entityGroupId != DCGM_FE_GPU ||
           callback->of_gpus(value->entityId, &old, 1, callback->user_data) == 0;
}

static dcgmReturn_t latest_of_group(dcgmHandle_t handle, dcgmGpuGrp_t group, dcgmFieldGrp_t fields,
                                    struct value_callback callback)
{
    struct wire_latest message = {.group = id_of(group), .terms.field_group = id_of(fields)};

    if (callback.of_gpus == NULL && callback.of_entities == NULL)
        return DCGM_ST_BADPARAM;
    return ask_latest(handle, &message, value_call_back, &callback);
}

dcgmReturn_t dcgmGetLatestValues(dcgmHandle_t handle, dcgmGpuGrp_t groupId,
                                 dcgmFieldGrp_t fieldGroupId, dcgmFieldValueEnumeration_f enumCB,
                                 void *userData)
{
    return latest_of_group(handle, groupId, fieldGroupId,
                           (struct value_callback){enumCB, NULL, userData});
}

dcgmReturn_t dcgmGetLatestValues_v2(dcgmHandle_t handle, dcgmGpuGrp_t groupId,
                                    dcgmFieldGrp_t fieldGroupId,
                                    dcgmFieldValueEntityEnumeration_f enumCB, void *userData)
{
    return latest_of_group(handle, groupId, fieldGroupId,
                           (struct value_callback){NULL, enumCB, userData});
}
