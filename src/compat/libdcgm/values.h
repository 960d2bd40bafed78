/* What the functions that give values share. */
#pragma once

#include "compat/libdcgm/session.h"

/* How many bytes of a value's union are in use. */
size_t value_size(unsigned type, const char *bytes);

void value_to_v1(const dcgmFieldValue_v2 *value, dcgmFieldValue_v1 *out);

/* False to be given no more. */
typedef bool value_sink(const dcgmFieldValue_v2 *value, void *context);

/* Hands on the records of a reply, and frees it. *is_stopped may be NULL. */
dcgmReturn_t values_pour(struct wire_rest *rest, value_sink *sink, void *context, bool *is_stopped);

/* The latest value of each field of each entity, entity by entity. */
dcgmReturn_t values_of_list(dcgmHandle_t handle, const dcgmGroupEntityPair_t *entities,
                            uint32_t entity_count, const uint16_t *fields, uint32_t field_count,
                            uint32_t flags, value_sink *sink, void *context);

/* A caller's callback, in one of its two forms, and the sink for which this is the context. */
struct value_callback {
    dcgmFieldValueEnumeration_f of_gpus;
    dcgmFieldValueEntityEnumeration_f of_entities;
    void *user_data;
};
value_sink value_call_back;
