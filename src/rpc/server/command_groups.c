/* Groups, field groups and health watches. */
#include "rpc/server/record_call.h"

#include "base/clock.h"

#include <string.h>

#define FRESH_WAIT_NS (2 * SECOND)

enum {
    MIN_HEALTH_INTERVAL_MS = 100,
    DEFAULT_HEALTH_INTERVAL_MS = 30000,
    MAX_HEALTH_INTERVAL_MS = 86400000,
};

/* Until the driver has listed its GPUs, any number may turn out to be one. */
static bool take_unlisted(struct call *call, const json_t *names)
{
    size_t count = json_array_size(names);

    if (gpus_are_listed(call->engine) || count == 0 || count > MAX_GPUS)
        return false;
    for (size_t i = 0; i < count; i++) {
        const json_t *name = json_array_get(names, i);
        json_int_t id = json_integer_value(name);
        if (!json_is_integer(name) || id < 0 || id >= MAX_GPUS)
            return false;
        call->gpus.has[id] = true;
    }
    return true;
}

/* Here no list means no GPU, and "all" every one. The caller clears *out, even after a refusal. */
static bool named_gpus(struct call *call, struct members *out)
{
    const json_t *names = json_object_get(call->request, "gpus");
    bool all = json_is_string(names) && strcmp(json_string_value(names), "all") == 0;
    bool none = names == NULL || (json_is_array(names) && json_array_size(names) == 0);
    struct buffer error = {0};

    if (!none && !take_unlisted(call, names) &&
        !gpu_set_parse(call->engine, all ? NULL : names, &call->gpus, &error))
        refusal_set(&call->refusal, CODE_INVALID, "%s", error.data);
    buffer_free(&error);
    *out = members_restore(NULL);
    memcpy(out->awaited, call->gpus.has, sizeof(out->awaited));
    members_catch_up(out, call->engine);
    return call->refusal.code == NULL;
}

static const char *name_in(const struct call *call)
{
    return json_string_value(json_object_get(call->request, "name"));
}

void command_group_create(struct call *call)
{
    struct members gpus;
    int64_t id;

    if (named_gpus(call, &gpus) && groups_create(records_of(call)->groups, asker_of(call),
                                                 name_in(call), &gpus, &id, &call->refusal))
        json_object_set_new(call->reply, "id", json_integer(id));
    members_clear(&gpus);
}

void command_group_delete(struct call *call)
{
    struct group *group = call_own_group(call, "id");

    if (group != NULL)
        group_delete(group, &call->refusal);
}

static void change_members(struct call *call,
                           bool (*change)(struct group *, const struct members *, struct refusal *))
{
    struct group *group = call_own_group(call, "id");
    struct members gpus = {0};

    if (group != NULL && named_gpus(call, &gpus))
        change(group, &gpus, &call->refusal);
    members_clear(&gpus);
}

void command_group_add(struct call *call)
{
    change_members(call, group_add);
}

void command_group_remove(struct call *call)
{
    change_members(call, group_remove);
}

void command_group_list(struct call *call)
{
    json_object_set_new(call->reply, "groups", groups_list(records_of(call)->groups));
}

void command_fieldgroup_create(struct call *call)
{
    int64_t id;

    if (field_groups_create(records_of(call)->field_groups, asker_of(call), name_in(call),
                            json_object_get(call->request, "fields"), &id, &call->refusal))
        json_object_set_new(call->reply, "id", json_integer(id));
}

void command_fieldgroup_delete(struct call *call)
{
    int64_t id;

    if (call_integer(call, "id", 0, INT64_MAX, &id))
        field_groups_delete(records_of(call)->field_groups, asker_of(call), id, &call->refusal);
}

void command_fieldgroup_list(struct call *call)
{
    json_object_set_new(call->reply, "fieldgroups",
                        field_groups_list(records_of(call)->field_groups));
}

/* A check that follows at once should have evidence to go on. */
static bool health_has_been_read(struct call *call, bool late)
{
    const struct group *group = call_group(call, "group");

    return group == NULL || group_health_is_fresh(group) || late ||
           clock_now_ns() - call->steps.since_ns >= FRESH_WAIT_NS;
}

void command_health_set(struct call *call)
{
    struct group *group = call_own_group(call, "group");
    int64_t mask, interval_ms = DEFAULT_HEALTH_INTERVAL_MS;

    if (group == NULL || !call_integer(call, "mask", 0, UINT32_MAX, &mask) ||
        !call_optional_integer(call, "interval_ms", MIN_HEALTH_INTERVAL_MS, MAX_HEALTH_INTERVAL_MS,
                               &interval_ms))
        return;
    group_set_health(group, mask, interval_allowed_ms(call, interval_ms));
    call->steps.wait = health_has_been_read;
}
