/* Field groups. They are the groups service's, so dcgmi sees them too. */
#include "compat/wire/handlers.h"

#include "compat/wire/groups.h"
#include "compat/wire/internal.h"
#include "compat/wire/sample.h"

#include <string.h>

static dcgmFieldGroupInfo_v1 *info_of(const struct wire_call *call)
{
    return &((struct wire_field_group *)call->body)->info;
}

int wire_handle_field_group_create(struct wire_call *call)
{
    dcgmFieldGroupInfo_v1 *info = info_of(call);
    struct wire_client *client = call->client;
    char *name = info->fieldGroupName;
    integer_array fields = {0};
    struct refusal why;
    int64_t id;

    if (info->version != dcgmFieldGroupInfo_version1)
        return DCGM_ST_VER_MISMATCH;
    if (info->numFieldIds > ARRAY_LEN(info->fieldIds))
        return DCGM_ST_BADPARAM;
    for (unsigned i = 0; i < info->numFieldIds; i++) {
        if (wire_field_by_id(info->fieldIds[i]) == NULL)
            return DCGM_ST_BADPARAM;
        *ARRAY_ADD(&call->arena, &fields) = info->fieldIds[i];
    }
    name[sizeof(info->fieldGroupName) - 1] = '\0';
    if (!(client->persists ? field_groups_create : field_groups_create_unsaved)(
            call->records->field_groups, client->asker, name[0] != '\0' ? name : "unnamed", &fields,
            &id, &why))
        return wire_status_of(&why);
    if (!client->persists)
        wire_belonging_add(client, (struct wire_belonging){BELONGS_FIELD_GROUP, .id = id});
    info->fieldGroupId = (dcgmFieldGrp_t)id;
    return DCGM_ST_OK;
}

int wire_handle_field_group_destroy(struct wire_call *call)
{
    struct wire_belonging group = {BELONGS_FIELD_GROUP,
                                   .id = (uint32_t)info_of(call)->fieldGroupId};
    struct wire_client *client;
    struct refusal why;

    if (!wire_is_operator(call->client) && wire_belongs_to_another(call->client, group))
        return DCGM_ST_NO_PERMISSION;
    if (!field_groups_delete(call->records->field_groups, call->client->asker, group.id, &why))
        return wire_status_of(&why);
    LIST_FOREACH(client, &call->client->server->clients, link)
        wire_belonging_remove(client, group);
    return DCGM_ST_OK;
}

static dcgmFieldGroupInfo_v1 describe(const struct doc_field_group *group)
{
    dcgmFieldGroupInfo_v1 info = {.version = dcgmFieldGroupInfo_version1,
                                  .fieldGroupId = (dcgmFieldGrp_t)group->id};

    TEXT_COPY(info.fieldGroupName, group->name);
    FOR_EACH(id, group->fields) {
        if (wire_field_by_id((unsigned)*id) != NULL)
            info.fieldIds[info.numFieldIds++] = (uint16_t)*id;
    }
    return info;
}

int wire_handle_field_group_info(struct wire_call *call)
{
    dcgmFieldGroupInfo_v1 *info = info_of(call);
    struct doc_field_group group;

    if (!field_groups_find(call->records->field_groups, (uint32_t)info->fieldGroupId, &group))
        return DCGM_ST_NO_DATA;
    *info = describe(&group);
    return DCGM_ST_OK;
}

int wire_handle_field_groups(struct wire_call *call)
{
    dcgmAllFieldGroup_v1 *all = &((struct wire_field_groups *)call->body)->all;
    doc_field_groups groups = field_groups_list(call->records->field_groups, &call->arena);

    memset(all, 0, sizeof(*all));
    all->version = dcgmAllFieldGroup_version1;
    FOR_EACH(group, groups) {
        if (all->numFieldGroups < ARRAY_LEN(all->fieldGroups))
            all->fieldGroups[all->numFieldGroups++] = describe(group);
    }
    return DCGM_ST_OK;
}
