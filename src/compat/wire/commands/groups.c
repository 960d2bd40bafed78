/* Groups of entities. They are the groups service's, so dcgmi sees them too. */
#include "compat/wire/handlers.h"

#include "compat/wire/injection.h"
#include "compat/wire/internal.h"
#include "compat/wire/watches.h"

#include <string.h>

/* False if the driver has given nothing to remember it by. */
static bool name_member(const struct entity *entity, struct members *named)
{
    struct lasting_name name = lasting_name_of(entity);

    if (name.uuid[0] != '\0')
        members_add(named, &name);
    else if (entity->ref.kind == ENTITY_GPU)
        named->awaited[entity->ref.id] = true;
    return name.uuid[0] != '\0' || entity->ref.kind == ENTITY_GPU;
}

/* Others have quotas of their own, and cannot use up the operators' room. */
static bool is_full(struct wire_call *call)
{
    doc_groups groups = groups_list(call->records->groups, &call->arena);
    size_t count = 0;

    FOR_EACH(group, groups)
        count += !group->owner.known;
    return wire_is_operator(call->client) && count >= DCGM_MAX_NUM_GROUPS;
}

int wire_handle_group_create(struct wire_call *call)
{
    static const uint32_t patterns[] = {
        [DCGM_GROUP_DEFAULT] = DCGM_GROUP_ALL_GPUS,
        [DCGM_GROUP_EMPTY] = DCGM_GROUP_ALL_NVSWITCHES, /* of which we have none */
        [DCGM_GROUP_DEFAULT_NVSWITCHES] = DCGM_GROUP_ALL_NVSWITCHES,
        [DCGM_GROUP_DEFAULT_INSTANCES] = DCGM_GROUP_ALL_INSTANCES,
        [DCGM_GROUP_DEFAULT_COMPUTE_INSTANCES] = DCGM_GROUP_ALL_COMPUTE_INSTANCES,
        [DCGM_GROUP_DEFAULT_EVERYTHING] = DCGM_GROUP_ALL_ENTITIES};
    struct wire_group_create *asked = call->body;
    struct wire_client *client = call->client;
    char name[sizeof(((dcgmGroupInfo_v3 *)NULL)->groupName)];
    struct members named = {0};
    struct refusal why = {0};
    entity_refs entities;
    int64_t id = 0;

    if (asked->type >= ARRAY_LEN(patterns))
        return DCGM_ST_BADPARAM;
    if (is_full(call))
        return DCGM_ST_MAX_LIMIT;
    asked->name[sizeof(asked->name) - 1] = '\0';
    TEXT_COPY(name, asked->name[0] != '\0' ? asked->name : "unnamed");
    wire_group_members(call, patterns[asked->type], &entities);
    FOR_EACH(ref, entities) {
        if (!wire_is_fake(client, *ref))
            name_member(engine_entity(call->engine, *ref), &named);
    }
    bool is_made = (client->persists ? groups_create : groups_create_unsaved)(
        call->records->groups, client->asker, name, &named, &id, &why);
    members_clear(&named);
    if (!is_made)
        return wire_status_of(&why);
    if (!client->persists)
        wire_belonging_add(client, (struct wire_belonging){BELONGS_GROUP, .id = id});
    FOR_EACH(ref, entities) {
        if (wire_is_fake(client, *ref))
            wire_belonging_add(client, (struct wire_belonging){BELONGS_FAKE_MEMBER, id, *ref});
    }
    asked->group = (uint64_t)id;
    return DCGM_ST_OK;
}

static int find_own(const struct wire_call *call, uint32_t id, struct group **out)
{
    if (wire_group_find(call, id, out) != DCGM_ST_OK || group_id(*out) <= GROUP_ALL_SWITCHES)
        return DCGM_ST_NOT_CONFIGURED;
    return wire_group_is_own(call->client, *out) ? DCGM_ST_OK : DCGM_ST_NO_PERMISSION;
}

int wire_handle_group_destroy(struct wire_call *call)
{
    uint32_t id = ((struct wire_group_destroy *)call->body)->group;
    struct refusal why = {0};
    struct wire_client *client;
    struct group *group;
    int status = find_own(call, id, &group);

    if (status != DCGM_ST_OK)
        return status;
    group_delete(group, &why);
    LIST_FOREACH(client, &call->client->server->clients, link)
        wire_belongings_forget_group(client, id);
    return wire_status_of(&why);
}

int wire_handle_group_member(struct wire_call *call)
{
    const struct wire_group_member *asked = call->body;
    bool adds = call->command == WIRE_GROUP_ADD;
    struct members named = {0};
    struct refusal why = {0};
    struct entity_ref ref;
    struct group *group;
    int status = find_own(call, asked->group, &group);

    if (status != DCGM_ST_OK)
        return status;
    if (!wire_entity_of(asked->entity_group, asked->entity, &ref))
        return DCGM_ST_BADPARAM;
    if (wire_is_fake(call->client, ref)) {
        struct wire_belonging member = {BELONGS_FAKE_MEMBER, asked->group, ref};
        bool is_done = (adds ? wire_belonging_add : wire_belonging_remove)(call->client, member);
        return is_done ? DCGM_ST_OK : DCGM_ST_BADPARAM;
    }
    const struct entity *entity = engine_entity(call->engine, ref);
    if (entity == NULL || !name_member(entity, &named))
        return DCGM_ST_BADPARAM;
    (adds ? group_add : group_remove)(group, &named, &why);
    members_clear(&named);
    return why.code == CODE_DUPLICATE ? DCGM_ST_BADPARAM : wire_status_of(&why);
}

int wire_handle_group_info(struct wire_call *call)
{
    struct wire_group_info *asked = call->body;
    dcgmGroupInfo_v3 *info = &asked->info;
    entity_refs entities;
    struct group *group;
    int status = wire_group_members(call, asked->group, &entities);

    *info = (dcgmGroupInfo_v3){.version = info->version};
    if (status != DCGM_ST_OK)
        return status;
    wire_group_find(call, asked->group, &group);
    TEXT_COPY(info->groupName, group != NULL ? group_name(group) : "DCGM_ALL");
    for (; info->count < entities.count && info->count < ARRAY_LEN(info->entityList);
         info->count++) {
        struct entity_ref ref = entities.items[info->count];
        info->entityList[info->count] =
            (dcgmGroupEntityPair_t){entity_kind_row(ref.kind)->dcgm_group, ref.id};
    }
    asked->now_us = wire_tell_time_us(call->client);
    return DCGM_ST_OK;
}

/* If there are more than fit, the built-in ones and the asker's own come first. */
int wire_handle_group_ids(struct wire_call *call)
{
    struct wire_group_ids *out = call->body;
    doc_groups groups = groups_list(call->records->groups, &call->arena);
    bool all_fit = groups.count <= ARRAY_LEN(out->ids);

    out->count = 0;
    memset(out->ids, 0, sizeof(out->ids));
    for (int pass = 0; pass < 2; pass++) {
        FOR_EACH(group, groups) {
            bool is_first = all_fit || group->id <= GROUP_ALL_SWITCHES ||
                            owner_of_uid(group->owner) == call->client->asker;
            if (is_first == (pass == 0) && out->count < ARRAY_LEN(out->ids))
                out->ids[out->count++] = (uint32_t)group->id;
        }
    }
    return DCGM_ST_OK;
}
