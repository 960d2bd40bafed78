/* Groups, field groups and health watches. */
#include "rpc/server/record_call.h"

#include "base/clock.h"

#include <string.h>

#define FRESH_WAIT_NS (2 * SECOND)

enum {
    DEFAULT_HEALTH_INTERVAL_MS = 30000,
};

/* Until the driver has listed its GPUs, any number may turn out to be one. */
static bool take_unlisted(struct call *call, const scalar_array *names)
{
    if (gpus_are_listed(call->engine) || names->count == 0)
        return false;
    FOR_EACH(name, *names) {
        if (name->kind != SCALAR_INTEGER || name->integer < 0 || name->integer >= MAX_GPUS)
            return false;
        call->gpus.has[name->integer] = true;
    }
    return true;
}

static void take_entity(struct call *call, struct entity_ref ref, struct members *out)
{
    const struct entity *entity = engine_entity(call->engine, ref);
    const char *noun = entity_kind_row(ref.kind)->noun;
    bool may_come = ref.kind == ENTITY_GPU && ref.id < MAX_GPUS && !gpus_are_listed(call->engine);

    if (entity == NULL && !may_come) {
        refusal_set(&call->refusal, CODE_INVALID, "there is no %s %u", noun, ref.id);
    } else if (ref.kind == ENTITY_GPU) {
        out->awaited[ref.id] = true;
    } else {
        struct lasting_name name = lasting_name_of(entity);
        if (name.uuid[0] == '\0')
            refusal_set(&call->refusal, CODE_INVALID,
                        "the driver gives no UUID to remember %s %u by", noun, ref.id);
        members_add(out, &name);
    }
}

/* Here no list means no GPU, and "all" every one. The caller clears *out, even after a refusal. */
static bool named_members(struct call *call, struct members *out)
{
    const struct rpc_members *gpus = &call->request.group.gpus;
    struct buffer error = {0};

    if ((gpus->all || gpus->names.count > 0) && !take_unlisted(call, &gpus->names) &&
        !gpu_set_parse(call->engine, &gpus->names, &call->gpus, &error))
        refusal_set(&call->refusal, CODE_INVALID, "%s", error.data);
    buffer_free(&error);
    *out = (struct members){0};
    memcpy(out->awaited, call->gpus.has, sizeof(out->awaited));
    FOR_EACH(ref, call->request.group.entities)
        take_entity(call, *ref, out);
    members_catch_up(out, call->engine);
    return call->refusal.code == CODE_NONE;
}

void command_group_create(struct call *call)
{
    struct members named;
    int64_t id;

    if (named_members(call, &named) &&
        groups_create(records_of(call)->groups, asker_of(call), call->request.group.name, &named,
                      &id, &call->refusal))
        call->reply.id = id;
    members_clear(&named);
}

void command_group_delete(struct call *call)
{
    struct group *group = call_own_group(call);

    if (group != NULL)
        group_delete(group, &call->refusal);
}

static void change_members(struct call *call,
                           bool (*change)(struct group *, const struct members *, struct refusal *))
{
    struct group *group = call_own_group(call);
    struct members named = {0};

    if (group != NULL && named_members(call, &named))
        change(group, &named, &call->refusal);
    members_clear(&named);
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
    call->reply.groups = groups_list(records_of(call)->groups, &call->reply.arena);
}

void command_fieldgroup_create(struct call *call)
{
    int64_t id;

    if (field_groups_create(records_of(call)->field_groups, asker_of(call),
                            call->request.group.name, &call->request.group.fields, &id,
                            &call->refusal))
        call->reply.id = id;
}

void command_fieldgroup_delete(struct call *call)
{
    field_groups_delete(records_of(call)->field_groups, asker_of(call), call->request.group.id,
                        &call->refusal);
}

void command_fieldgroup_list(struct call *call)
{
    call->reply.fieldgroups = field_groups_list(records_of(call)->field_groups, &call->reply.arena);
}

/* A check that follows at once should have evidence to go on. */
static bool health_has_been_read(struct call *call, bool late)
{
    const struct group *group = call_group(call);

    return group == NULL || group_health_is_fresh(group) || late ||
           clock_now_ns() - call->steps.since_ns >= FRESH_WAIT_NS;
}

void command_health_set(struct call *call)
{
    struct group *group = call_own_group(call);
    int64_t interval_ms = call->request.group.interval_ms;

    if (group == NULL)
        return;
    group_set_health(
        group, call->request.group.mask,
        interval_allowed_ms(call, interval_ms > 0 ? interval_ms : DEFAULT_HEALTH_INTERVAL_MS));
    call->steps.wait = health_has_been_read;
}
