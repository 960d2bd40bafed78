/* Made-up values and entities, for the tests of DCGM's clients. */
#include "compat/wire/handlers.h"

#include "base/clock.h"
#include "compat/wire/injection.h"

int wire_handle_inject(struct wire_call *call)
{
    struct wire_inject *asked = call->body;
    dcgmFieldValue_v1 *value = &asked->value;
    const struct field *field = wire_field_by_id(value->fieldId);
    struct wire_sample sample = {.time_us = value->ts != 0 ? value->ts : clock_wall_ns() / 1000,
                                 .is_injected = true,
                                 .integer = value->value.i64};
    struct entity_ref ref;

    if (value->version != dcgmFieldValue_version1)
        return DCGM_ST_VER_MISMATCH;
    if (field == NULL || value->fieldType != wire_field_type(field) || sample.time_us < 0 ||
        !wire_entity_of(asked->entity_group, asked->entity, &ref) ||
        (engine_entity(call->engine, ref) == NULL && !wire_is_fake(call->client, ref)))
        return DCGM_ST_BADPARAM;
    if (value->fieldType == DCGM_FT_BINARY)
        return DCGM_ST_NOT_SUPPORTED;
    if (value->fieldType == DCGM_FT_STRING) {
        value->value.str[sizeof(value->value.str) - 1] = '\0';
        sample.text = value->value.str;
    }
    int status = wire_inject(call->client, ref, field, &sample);
    if (status == DCGM_ST_OK)
        wire_policies_take_injected(call->client, ref, field->id, &sample);
    return status;
}

int wire_handle_fake_entities(struct wire_call *call)
{
    dcgmCreateFakeEntities_v2 *asked = &((struct wire_fake_entities *)call->body)->entities;
    int status = DCGM_ST_OK;

    if (asked->version != dcgmCreateFakeEntities_version2)
        return DCGM_ST_VER_MISMATCH;
    if (asked->numToCreate > ARRAY_LEN(asked->entityList))
        return DCGM_ST_BADPARAM;
    for (unsigned i = 0; i < asked->numToCreate && status == DCGM_ST_OK; i++) {
        dcgmMigHierarchyInfo_t *item = &asked->entityList[i];
        struct entity_ref parent = {.kind = ENTITY_LINK};
        enum entity_kind kind;
        if (!entity_kind_by_dcgm_group(item->entity.entityGroupId, &kind) || kind == ENTITY_LINK)
            return DCGM_ST_NOT_SUPPORTED;
        wire_entity_of(item->parent.entityGroupId, item->parent.entityId, &parent);
        status = wire_add_fake(call->client, kind, parent, &item->entity.entityId);
    }
    return status;
}
