#include "services/jobs/field_groups.h"

#include "codec/json_text.h"
#include "model/fields/field.h"
#include "services/jobs/numbering.h"

enum {
    BUILT_IN_COUNT = 3,
    MAX_PER_USER = 8,
};

/* As DCGM lists them, repeats included. */
static const char built_in[] =
    "{\"1\": {\"id\": 1, \"name\": \"DCGM_INTERNAL_30SEC\", \"fields\": [300]},"
    " \"2\": {\"id\": 2, \"name\": \"DCGM_INTERNAL_HOURLY\","
    "  \"fields\": [501, 509, 510, 511, 512, 513]},"
    " \"3\": {\"id\": 3, \"name\": \"DCGM_INTERNAL_JOB\","
    "  \"fields\": [205, 155, 156, 200, 201, 202, 1501, 203, 204, 311, 100, 101, 230, 221, 220,"
    "   240, 241, 242, 210, 211, 390, 391, 392, 84, 241, 240, 409, 419, 429, 439]}}";

struct field_groups {
    struct archive *archive;
    struct numbering numbering;
    json_t *by_id; /* in the order of their making */
};

struct field_groups *field_groups_new(struct archive *archive)
{
    struct field_groups *groups = xcalloc(1, sizeof(*groups));

    groups->archive = archive;
    groups->numbering = (struct numbering){KIND_FIELD_GROUP, BUILT_IN_COUNT + 1};
    groups->by_id = json_loads(built_in, 0, NULL);
    return groups;
}

void field_groups_take_up(struct field_groups *groups, const json_t *records)
{
    numbering_take_up(&groups->numbering, records);
    json_object_update_missing(groups->by_id, json_object_get(records, KIND_FIELD_GROUP));
}

void field_groups_free(struct field_groups *groups)
{
    json_decref(groups->by_id);
    free(groups);
}

json_t *field_groups_list(const struct field_groups *groups)
{
    json_t *list = json_array(), *group;
    const char *key;

    json_object_foreach(groups->by_id, key, group)
        json_array_append(list, group);
    return list;
}

static bool check_fields(const integer_array *fields, struct refusal *why)
{
    size_t count = fields->count;

    if (count == 0 || count > MAX_GROUP_FIELDS)
        return refusal_set(why, CODE_INVALID, "a field group has 1 to %d field ids",
                           MAX_GROUP_FIELDS);
    for (size_t i = 0; i < count; i++) {
        int64_t id = fields->items[i];
        if (id <= 0 || id > UINT16_MAX || field_by_id((unsigned)id) == NULL)
            return refusal_set(why, CODE_INVALID, "item %zu is not the id of a known field", i + 1);
    }
    return true;
}

/* A user's name is in nobody else's way. */
static bool check_room(const struct field_groups *groups, int64_t asker, const char *name,
                       struct refusal *why)
{
    struct holdings held = {.asker = asker};
    const char *key;
    json_t *group;

    json_object_foreach(groups->by_id, key, group) {
        int64_t owner = owner_read(group);
        if ((owner == asker || owner == OPERATORS) && member_is(group, "name", name))
            return refusal_set(why, CODE_DUPLICATE, "field group %s has that name", key);
        holdings_add(&held, owner);
    }
    return holdings_check_room(&held, "field groups", MAX_FIELD_GROUPS, MAX_PER_USER, why);
}

bool field_groups_create(struct field_groups *groups, int64_t asker, const char *name,
                         const integer_array *fields, int64_t *id, struct refusal *why)
{
    if (!check_name(name, "a field group's name", MAX_GROUP_NAME_BYTES, why) ||
        !check_fields(fields, why) || !check_room(groups, asker, name, why))
        return false;
    *id = numbering_take(&groups->numbering, groups->archive);
    json_t *group =
        json_pack("{sI ss so}", "id", (json_int_t)*id, "name", name, "fields", json_array());
    FOR_EACH(field, *fields)
        json_array_append_new(json_object_get(group, "fields"), json_integer(*field));
    owner_write(group, asker);
    archive_put(groups->archive, KIND_FIELD_GROUP, key_of(*id).text, group);
    archive_commit(groups->archive);
    json_object_set_new(groups->by_id, key_of(*id).text, group);
    return true;
}

bool field_groups_delete(struct field_groups *groups, int64_t asker, int64_t id,
                         struct refusal *why)
{
    struct key key = key_of(id);
    const json_t *group = json_object_get(groups->by_id, key.text);

    if (id >= 1 && id <= BUILT_IN_COUNT)
        return refusal_set(why, CODE_INVALID, "field group %s is built in", key.text);
    if (group == NULL)
        return refusal_set(why, CODE_NOT_FOUND, "there is no field group %s", key.text);
    if (!owner_check(owner_read(group), asker, "field group", why))
        return false;
    json_object_del(groups->by_id, key.text);
    archive_put(groups->archive, KIND_FIELD_GROUP, key.text, NULL);
    archive_commit(groups->archive);
    return true;
}
