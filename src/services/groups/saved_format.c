#include "services/groups/saved.h"

#include "codec/documents.h"
#include "codec/schema.h"
#include "model/documents/groups.h"
#include "model/refusal.h"
#include "services/groups/numbering.h"

#define MAX_ID INT64_C(0xffffffffffff)

/* clang-format off */
const struct schema lasting_name_schema = SCHEMA(
    {ENUM(struct lasting_name, kind, entity_kind_names), .required = true},
    {VALUE(struct lasting_name, uuid), .required = true},
    {VALUE(struct lasting_name, profile), .omit = true},
    {VALUE(struct lasting_name, link), .omit = true});

static const struct schema saved_group_schema = SCHEMA(
    {VALUE(struct saved_group, name), .verbatim = true},
    {VALUES(struct saved_group, uuids), .required = true, .verbatim = true, .most = MAX_GPUS},
    {OBJECTS(struct saved_group, entities, lasting_name_schema), .omit = true, .most = MAX_GROUP_PARTS},
    {VALUES(struct saved_group, awaited), .omit = true, .max = MAX_GPUS - 1},
    {VALUE(struct saved_group, health_mask), .omit = true, .max = UINT32_MAX},
    {VALUE(struct saved_group, health_interval_ms), .omit = true, .max = LONGEST_SAVED_INTERVAL_MS},
    {VALUE(struct saved_group, job_interval_ms), .omit = true, .max = LONGEST_SAVED_INTERVAL_MS},
    {VALUE(struct saved_group, owner), .omit = true});

static const struct schema numbering_schema = SCHEMA(
    {VALUE(struct saved_numbering, next), .omit = true, .max = MAX_ID});
/* clang-format on */

static bool is_numbered_and_named(const char *key, const char *name)
{
    struct refusal ignored;
    int64_t id;

    return parse_integer(key, 0, MAX_ID, &id) && strcmp(key, key_of(id).text) == 0 &&
           check_name(name, "", MAX_GROUP_NAME_BYTES, &ignored);
}

static bool is_group(const char *key, const void *body)
{
    const struct saved_group *group = body;
    bool sound = is_numbered_and_named(key, group->name);

    FOR_EACH(uuid, group->uuids)
        sound = sound && strlen(*uuid) < VALUE_TEXT_SIZE;
    FOR_EACH(name, group->entities)
        sound = sound && name->kind != ENTITY_GPU && name->kind < ENTITY_KIND_COUNT;
    return sound;
}

static bool is_field_group(const char *key, const void *body)
{
    const struct doc_field_group *group = body;

    return is_numbered_and_named(key, group->name) && group->fields.count <= MAX_GROUP_FIELDS;
}

const struct record_kind group_kind = {"group", &saved_group_schema, sizeof(struct saved_group),
                                       is_group, .limit = MAX_GROUPS};
const struct record_kind field_group_kind = {"field_group", &field_group_schema,
                                             sizeof(struct doc_field_group), is_field_group,
                                             .limit = MAX_FIELD_GROUPS};
const struct record_kind numbering_kind = {"numbering", &numbering_schema,
                                           .size = sizeof(struct saved_numbering)};
