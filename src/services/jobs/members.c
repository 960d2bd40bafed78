#include "services/jobs/members.h"

#include "services/jobs/uuid_watch.h"

#include <string.h>

struct members members_restore(const json_t *record)
{
    const json_t *awaited = json_object_get(record, "awaited");
    struct members members = {.uuids = json_array()};

    json_array_extend(members.uuids, json_object_get(record, "uuids"));
    for (size_t i = 0; i < json_array_size(awaited); i++) {
        json_int_t id = json_integer_value(json_array_get(awaited, i));
        if (id >= 0 && id < MAX_GPUS)
            members.awaited[id] = true;
    }
    return members;
}

struct members members_copy(const struct members *members)
{
    struct members copy = *members;

    copy.uuids = json_copy(members->uuids);
    return copy;
}

void members_clear(struct members *members)
{
    json_decref(members->uuids);
    *members = (struct members){0};
}

bool members_are_known(const struct members *members)
{
    return memchr(members->awaited, true, sizeof(members->awaited)) == NULL;
}

json_t *members_awaited(const struct members *members)
{
    json_t *ids = members_are_known(members) ? NULL : json_array();

    for (int id = 0; id < MAX_GPUS; id++) {
        if (members->awaited[id])
            json_array_append_new(ids, json_integer(id));
    }
    return ids;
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
        if (gpu != NULL && uuid_position(members->uuids, gpu->monitor.identity.uuid) < 0 &&
            json_array_size(members->uuids) < MAX_GPUS)
            json_array_append_new(members->uuids, json_string(gpu->monitor.identity.uuid));
        members->awaited[id] = false;
        changed = true;
    }
    return changed;
}
