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

static struct wire_belonging belonging_of(const struct doc_field_group *group)
{
    return (struct wire_belonging){BELONGS_FIELD_GROUP, .id = group->id};
}

/* With DCGM, two embedded programs have an engine each, and so may use the same names. */
static bool has_own_name(struct wire_call *call, const char *name)
{
    doc_field_groups groups = field_groups_list(call->records->field_groups, &call->arena);

    FOR_EACH(group, groups) {
        if (strcmp(group->name, name) == 0 && wire_belongs_to(call->client, belonging_of(group)))
            return true;
    }
    return false;
}

/* Some programs destroy any field group that has the name which they are about to use. */
static bool is_listed_for(const struct wire_client *client, const struct doc_field_group *group)
{
    const struct wire_client *other;

    LIST_FOREACH(other, &client->server->clients, link) {
        if (other != client && client->is_embedded && other->is_embedded &&
            wire_belongs_to(other, belonging_of(group)))
            return false;
    }
    return true;
}

int wire_handle_field_group_create(struct wire_call *call)
{
    dcgmFieldGroupInfo_v1 *info = info_of(call);
    struct wire_client *client = call->client;
    struct field_groups *groups = call->records->field_groups;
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
    info->fieldGroupName[sizeof(info->fieldGroupName) - 1] = '\0';
    const char *name = info->fieldGroupName[0] != '\0' ? info->fieldGroupName : "unnamed";
    if (client->is_embedded && has_own_name(call, name))
        return DCGM_ST_DUPLICATE_KEY;
    if (client->persists ? !field_groups_create(groups, client->asker, name, &fields, &id, &why)
                         : !field_groups_create_unsaved(groups, client->asker, name,
                                                        client->is_embedded, &fields, &id, &why))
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
        if (all->numFieldGroups < ARRAY_LEN(all->fieldGroups) && is_listed_for(call->client, group))
            all->fieldGroups[all->numFieldGroups++] = describe(group);
    }
    return DCGM_ST_OK;
}
