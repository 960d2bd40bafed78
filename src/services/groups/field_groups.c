#include "services/groups/field_groups.h"

#include "base/text_map.h"
#include "model/fields/field.h"
#include "services/groups/numbering.h"
#include "services/groups/saved.h"

#include <string.h>

enum {
    BUILT_IN_COUNT = 3,
    MAX_PER_USER = 8,
    MAX_PER_ADDRESS = 24, /* all the programs of a machine share one */
};

/* As DCGM lists them, repeats included. */
static const struct field_group {
    int64_t id, owner;
    char name[MAX_GROUP_NAME_BYTES + 1];
    int64_t fields[MAX_GROUP_FIELDS];
    size_t count;
    bool is_unsaved, has_free_name;
} built_in[BUILT_IN_COUNT] = {
#define FIELDS(...) {__VA_ARGS__}, .count = ARRAY_LEN(((int64_t[]){__VA_ARGS__}))
    {1, OPERATORS, "DCGM_INTERNAL_30SEC", FIELDS(300)},
    {2, OPERATORS, "DCGM_INTERNAL_HOURLY", FIELDS(501, 509, 510, 511, 512, 513)},
    {3, OPERATORS, "DCGM_INTERNAL_JOB",
     FIELDS(205, 155, 156, 200, 201, 202, 1501, 203, 204, 311, 100, 101, 230, 221, 220, 240, 241,
            242, 210, 211, 390, 391, 392, 84, 241, 240, 409, 419, 429, 439)},
};

struct field_groups {
    struct archive *archive;
    struct numbering numbering;
    struct text_map by_id; /* of struct field_group, in the order of their making */
};

static struct field_group *insert(struct field_groups *groups, int64_t id)
{
    struct field_group *group = xcalloc(1, sizeof(*group));

    group->id = id;
    text_map_set(&groups->by_id, key_of(id).text, group);
    return group;
}

static void fill(struct field_group *group, const struct doc_field_group *from)
{
    group->owner = owner_of_uid(from->owner);
    TEXT_COPY(group->name, from->name);
    FOR_EACH(field, from->fields)
        group->fields[group->count++] = *field;
}

struct field_groups *field_groups_new(struct archive *archive)
{
    struct field_groups *groups = xcalloc(1, sizeof(*groups));

    groups->archive = archive;
    groups->numbering = (struct numbering){&field_group_kind, BUILT_IN_COUNT + 1};
    for (size_t i = 0; i < BUILT_IN_COUNT; i++)
        *insert(groups, built_in[i].id) = built_in[i];
    return groups;
}

void field_groups_take_up(struct field_groups *groups, const struct record_set *records)
{
    numbering_take_up(&groups->numbering, records);
    FOR_EACH(record, records->list) {
        if (record->kind == &field_group_kind && text_map_find(&groups->by_id, record->key) == NULL)
            fill(insert(groups, strtoll(record->key, NULL, 10)), record->body);
    }
}

void field_groups_free(struct field_groups *groups)
{
    text_map_free(&groups->by_id);
    free(groups);
}

doc_field_groups field_groups_list(const struct field_groups *groups, struct arena *arena)
{
    doc_field_groups list = {0};

    FOR_EACH_ENTRY(item, groups->by_id) {
        const struct field_group *group = item->value;
        struct doc_field_group *doc = ARRAY_ADD(arena, &list);
        *doc = (struct doc_field_group){group->id, arena_text(arena, group->name),
                                        .owner = owner_uid(group->owner)};
        for (size_t i = 0; i < group->count; i++)
            *ARRAY_ADD(arena, &doc->fields) = group->fields[i];
    }
    return list;
}

bool field_groups_find(const struct field_groups *groups, int64_t id, struct doc_field_group *out)
{
    const struct text_entry *item = text_map_find(&groups->by_id, key_of(id).text);
    struct field_group *group = item != NULL ? item->value : NULL;

    if (group != NULL)
        *out = (struct doc_field_group){
            id, group->name, {group->fields, .count = group->count}, owner_uid(group->owner)};
    return group != NULL;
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

/* A user's name is in nobody else's way. A NULL one is not checked. */
static bool check_room(const struct field_groups *groups, int64_t asker, const char *name,
                       struct refusal *why)
{
    struct holdings held = {.asker = asker};

    FOR_EACH_ENTRY(item, groups->by_id) {
        const struct field_group *group = item->value;
        if (name != NULL && !group->has_free_name &&
            (group->owner == asker || group->owner == OPERATORS) && strcmp(group->name, name) == 0)
            return refusal_set(why, CODE_DUPLICATE, "field group %s has that name", item->key);
        holdings_add(&held, group->owner);
    }
    return holdings_check_room(&held, "field groups", MAX_FIELD_GROUPS,
                               asker >= FIRST_REMOTE_OWNER ? MAX_PER_ADDRESS : MAX_PER_USER, why);
}

static bool check_creation(const struct field_groups *groups, int64_t asker, const char *name,
                           bool is_free, const integer_array *fields, struct refusal *why)
{
    return check_name(name, "a field group's name", MAX_GROUP_NAME_BYTES, why) &&
           check_fields(fields, why) && check_room(groups, asker, is_free ? NULL : name, why);
}

bool field_groups_create_unsaved(struct field_groups *groups, int64_t asker, const char *name,
                                 bool is_free, const integer_array *fields, int64_t *id,
                                 struct refusal *why)
{
    if (!check_creation(groups, asker, name, is_free, fields, why))
        return false;
    *id = numbering_take_unsaved(&groups->numbering, groups->archive);

    struct field_group *group = insert(groups, *id);
    fill(group, &(struct doc_field_group){*id, name, *fields, owner_uid(asker)});
    group->is_unsaved = true;
    group->has_free_name = is_free;
    return true;
}

bool field_groups_create(struct field_groups *groups, int64_t asker, const char *name,
                         const integer_array *fields, int64_t *id, struct refusal *why)
{
    if (!check_creation(groups, asker, name, false, fields, why))
        return false;
    *id = numbering_take(&groups->numbering, groups->archive);
    const struct doc_field_group saved = {*id, name, *fields, owner_uid(asker)};
    fill(insert(groups, *id), &saved);
    archive_put(groups->archive, &field_group_kind, key_of(*id).text, &saved);
    archive_commit(groups->archive);
    return true;
}

bool field_groups_delete(struct field_groups *groups, int64_t asker, int64_t id,
                         struct refusal *why)
{
    struct key key = key_of(id);
    const struct text_entry *item = text_map_find(&groups->by_id, key.text);

    if (id >= 1 && id <= BUILT_IN_COUNT)
        return refusal_set(why, CODE_INVALID, "field group %s is built in", key.text);
    if (item == NULL)
        return refusal_set(why, CODE_NOT_FOUND, "there is no field group %s", key.text);
    const struct field_group *group = item->value;
    if (!owner_check(group->owner, asker, "field group", why))
        return false;
    if (!group->is_unsaved) {
        archive_put(groups->archive, &field_group_kind, key.text, NULL);
        archive_commit(groups->archive);
    }
    text_map_remove(&groups->by_id, key.text);
    return true;
}
