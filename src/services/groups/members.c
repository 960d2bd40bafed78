#include "services/groups/members.h"

#include <string.h>

struct members members_copy(const struct members *members)
{
    struct members copy = *members;

    copy.names.items = xcalloc(members->names.count, sizeof(struct lasting_name));
    for (size_t i = 0; i < members->names.count; i++)
        copy.names.items[i] = members->names.items[i];
    return copy;
}

void members_clear(struct members *members)
{
    free(members->names.items);
    *members = (struct members){0};
}

bool members_have(const struct members *members, const struct lasting_name *name)
{
    FOR_EACH(each, members->names) {
        if (lasting_name_equal(each, name))
            return true;
    }
    return false;
}

bool members_include(const struct members *members, const struct entity *entity)
{
    FOR_EACH(name, members->names) {
        if (lasting_name_is_of(name, entity))
            return true;
    }
    return entity->ref.kind == ENTITY_GPU && members->awaited[entity->ref.id];
}

size_t members_count(const struct members *members, enum entity_kind kind)
{
    size_t count = 0;

    FOR_EACH(name, members->names)
        count += name->kind == kind;
    return count;
}

void members_add(struct members *members, const struct lasting_name *name)
{
    if (members_have(members, name))
        return;
    members->names.items = xrealloc(members->names.items, members->names.count + 1, sizeof(*name));
    members->names.items[members->names.count++] = *name;
}

void members_remove(struct members *members, const struct lasting_name *name)
{
    size_t kept = 0;

    FOR_EACH(each, members->names) {
        if (!lasting_name_equal(each, name))
            members->names.items[kept++] = *each;
    }
    members->names.count = kept;
}

bool members_are_known(const struct members *members)
{
    return memchr(members->awaited, true, sizeof(members->awaited)) == NULL;
}

integer_array members_list_awaited(const struct members *members, struct arena *arena)
{
    integer_array ids = {0};

    for (int id = 0; id < MAX_GPUS; id++) {
        if (members->awaited[id])
            *ARRAY_ADD(arena, &ids) = id;
    }
    return ids;
}

void members_await(struct members *members, const integer_array *ids)
{
    FOR_EACH(id, *ids)
        members->awaited[*id] = true;
}

bool gpus_are_listed(const struct engine *engine)
{
    unsigned listed = engine_driver(engine)->listed, count = 0;

    FOR_EACH_GPU(gpu, engine)
        count++;
    return listed > 0 && (count >= listed || !engine_is_discovering(engine));
}

bool members_catch_up(struct members *members, const struct engine *engine)
{
    if (members_are_known(members))
        return false;
    bool listed = gpus_are_listed(engine), changed = false;
    for (unsigned id = 0; id < MAX_GPUS; id++) {
        const struct gpu *gpu = engine_gpu(engine, id);
        if (!members->awaited[id] || !(gpu != NULL ? monitor_is_identified(&gpu->monitor) : listed))
            continue;
        if (gpu != NULL && members_count(members, ENTITY_GPU) < MAX_GPUS) {
            struct lasting_name name = lasting_name_of(&gpu->entity);
            members_add(members, &name);
        }
        members->awaited[id] = false;
        changed = true;
    }
    return changed;
}
