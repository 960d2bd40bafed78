#include "compat/wire/groups.h"

#include "compat/wire/injection.h"
#include "compat/wire/internal.h"

struct wire_belongings {
    struct arena arena;
    ARRAY_OF(struct wire_belonging) list;
};

static struct wire_belonging *find_belonging(const struct wire_client *client,
                                             struct wire_belonging wanted)
{
    if (client->belongings == NULL)
        return NULL;
    FOR_EACH(each, client->belongings->list) {
        if (each->kind == wanted.kind && each->id == wanted.id &&
            entity_ref_equal(each->member, wanted.member))
            return each;
    }
    return NULL;
}

bool wire_belonging_add(struct wire_client *client, struct wire_belonging belonging)
{
    if (find_belonging(client, belonging) != NULL)
        return false;
    if (client->belongings == NULL)
        client->belongings = xcalloc(1, sizeof(*client->belongings));
    *ARRAY_ADD(&client->belongings->arena, &client->belongings->list) = belonging;
    return true;
}

static void remove_belonging(struct wire_belongings *belongings, struct wire_belonging *found)
{
    const struct wire_belonging *last = &belongings->list.items[--belongings->list.count];

    for (; found < last; found++)
        found[0] = found[1];
}

bool wire_belonging_remove(struct wire_client *client, struct wire_belonging belonging)
{
    struct wire_belonging *found = find_belonging(client, belonging);

    if (found != NULL)
        remove_belonging(client->belongings, found);
    return found != NULL;
}

bool wire_belongs_to(const struct wire_client *client, struct wire_belonging belonging)
{
    return find_belonging(client, belonging) != NULL;
}

bool wire_belongs_to_another(const struct wire_client *client, struct wire_belonging belonging)
{
    const struct wire_client *other;

    LIST_FOREACH(other, &client->server->clients, link) {
        if (other != client && find_belonging(other, belonging) != NULL)
            return true;
    }
    return false;
}

void wire_belongings_forget_group(struct wire_client *client, int64_t id)
{
    struct wire_belongings *belongings = client->belongings;

    for (size_t i = belongings != NULL ? belongings->list.count : 0; i-- > 0;) {
        struct wire_belonging *each = &belongings->list.items[i];
        if (each->kind != BELONGS_FIELD_GROUP && each->id == id)
            remove_belonging(belongings, each);
    }
}

/* An operator may have removed any of them, but no id is used twice. */
void wire_belongings_end(struct wire_client *client)
{
    const struct records *records = client->control->records;
    struct refusal gone;

    if (client->belongings == NULL)
        return;
    FOR_EACH(each, client->belongings->list) {
        struct group *group =
            each->kind == BELONGS_GROUP ? groups_find(records->groups, each->id, &gone) : NULL;
        if (group != NULL)
            group_delete(group, &gone);
        if (each->kind == BELONGS_FIELD_GROUP)
            field_groups_delete(records->field_groups, OPERATORS, each->id, &gone);
    }
    arena_free(&client->belongings->arena);
    free(client->belongings);
}

static int compare_ids(const void *a, const void *b)
{
    const struct entity_ref *left = a, *right = b;

    return (left->id > right->id) - (left->id < right->id);
}

void wire_list_kind(struct wire_call *call, enum entity_kind kind, entity_refs *out)
{
    const struct wire_fake *fakes;
    size_t first = out->count, fake_count = wire_fakes(call->client, &fakes);

    FOR_EACH_ENTITY_OF(entity, call->engine) {
        if (entity->ref.kind == kind && !wire_is_fake(call->client, entity->ref))
            *ARRAY_ADD(&call->arena, out) = entity->ref;
    }
    for (size_t i = 0; i < fake_count; i++) {
        if (fakes[i].ref.kind == kind)
            *ARRAY_ADD(&call->arena, out) = fakes[i].ref;
    }
    if (out->count > first)
        qsort(out->items + first, out->count - first, sizeof(*out->items), compare_ids);
}

int wire_group_find(const struct wire_call *call, uint64_t id, struct group **out)
{
    struct refusal unknown;

    *out = NULL;
    if (id == DCGM_GROUP_ALL_INSTANCES || id == DCGM_GROUP_ALL_COMPUTE_INSTANCES ||
        id == DCGM_GROUP_ALL_ENTITIES)
        return DCGM_ST_NOT_SUPPORTED;
    if (id == DCGM_GROUP_ALL_GPUS || id == DCGM_GROUP_ALL_NVSWITCHES)
        id = id == DCGM_GROUP_ALL_GPUS ? GROUP_ALL_GPUS : GROUP_ALL_SWITCHES;
    if (id <= INT32_MAX)
        *out = groups_find(call->records->groups, (int64_t)id, &unknown);
    return *out != NULL ? DCGM_ST_OK : DCGM_ST_NOT_CONFIGURED;
}

static void list_members(struct wire_call *call, struct group *group, entity_refs *out)
{
    struct members members = group_members(group);

    FOR_EACH(name, members.names) {
        const struct entity *entity = lasting_name_find(call->engine, name);
        if (entity != NULL)
            *ARRAY_ADD(&call->arena, out) = entity->ref;
    }
    FOR_EACH_GPU(gpu, call->engine) {
        if (members.awaited[gpu->id])
            *ARRAY_ADD(&call->arena, out) = gpu->entity.ref;
    }
    members_clear(&members);
    if (call->client->belongings == NULL)
        return;
    FOR_EACH(each, call->client->belongings->list) {
        if (each->kind == BELONGS_FAKE_MEMBER && each->id == group_id(group))
            *ARRAY_ADD(&call->arena, out) = each->member;
    }
}

int wire_group_members(struct wire_call *call, uint64_t id, entity_refs *out)
{
    bool is_all = id == DCGM_GROUP_ALL_ENTITIES;
    struct group *group;
    int status = wire_group_find(call, id, &group);

    *out = (entity_refs){0};
    if (status == DCGM_ST_NOT_CONFIGURED)
        return status;
    if (is_all || id == DCGM_GROUP_ALL_GPUS || id == GROUP_ALL_GPUS)
        wire_list_kind(call, ENTITY_GPU, out);
    else if (group != NULL)
        list_members(call, group, out);
    if (is_all || id == DCGM_GROUP_ALL_INSTANCES)
        wire_list_kind(call, ENTITY_GPU_INSTANCE, out);
    if (is_all || id == DCGM_GROUP_ALL_COMPUTE_INSTANCES)
        wire_list_kind(call, ENTITY_COMPUTE_INSTANCE, out);
    return DCGM_ST_OK;
}

int wire_group_gpus(struct wire_call *call, uint64_t group, uint32_t *gpus)
{
    entity_refs members = {0};
    int status = wire_group_members(call, group, &members);

    *gpus = 0;
    FOR_EACH(ref, members) {
        const struct entity *entity = engine_entity(call->engine, *ref);
        while (entity != NULL && entity->parent != NULL)
            entity = entity->parent;
        struct entity_ref top = entity != NULL ? entity->ref : *ref;
        if (top.kind == ENTITY_GPU && top.id < DCGM_MAX_NUM_DEVICES)
            *gpus |= 1U << top.id;
    }
    return status == DCGM_ST_OK && *gpus == 0 ? DCGM_ST_GROUP_IS_EMPTY : status;
}

bool wire_group_is_own(const struct wire_client *client, const struct group *group)
{
    return wire_is_operator(client) ||
           (group_owner(group) == client->asker &&
            !wire_belongs_to_another(
                client, (struct wire_belonging){BELONGS_GROUP, .id = group_id(group)}));
}

void wire_fields_add(wire_fields *fields, const struct field *field, struct arena *arena)
{
    fields->items = arena_make_room(arena, fields->items, fields->count, &fields->capacity,
                                    sizeof(const struct field *));
    fields->items[fields->count++] = field;
}

int wire_field_group_fields(struct wire_call *call, uint64_t id, wire_fields *out)
{
    struct doc_field_group group;

    *out = (wire_fields){0};
    if (id > INT32_MAX || !field_groups_find(call->records->field_groups, (int64_t)id, &group))
        return DCGM_ST_NO_DATA;
    FOR_EACH(field_id, group.fields) {
        const struct field *field = wire_field_by_id((unsigned)*field_id);
        if (field != NULL)
            wire_fields_add(out, field, &call->arena);
    }
    return DCGM_ST_OK;
}
