/* Groups of entities, and groups of fields. */
#include "base/util.h"
#include "compat/libdcgm/session.h"

#include <string.h>

dcgmReturn_t dcgmGroupCreate(dcgmHandle_t handle, dcgmGroupType_t type, const char *groupName,
                             dcgmGpuGrp_t *grpId)
{
    struct wire_group_create message = {.type = type};

    if (groupName == NULL || grpId == NULL)
        return DCGM_ST_BADPARAM;
    TEXT_COPY(message.name, groupName);
    dcgmReturn_t result = session_call(handle, WIRE_GROUP_CREATE, &message);
    if (result == DCGM_ST_OK)
        *grpId = message.group;
    return result;
}

dcgmReturn_t dcgmGroupDestroy(dcgmHandle_t handle, dcgmGpuGrp_t groupId)
{
    return session_call(handle, WIRE_GROUP_DESTROY,
                        &(struct wire_group_destroy){.group = id_of(groupId)});
}

static dcgmReturn_t change_member(dcgmHandle_t handle, enum wire_command command,
                                  dcgmGpuGrp_t group, dcgm_field_entity_group_t kind, uint32_t id)
{
    struct wire_group_member message = {.group = id_of(group), .entity_group = kind, .entity = id};

    return session_call(handle, command, &message);
}

dcgmReturn_t dcgmGroupAddEntity(dcgmHandle_t handle, dcgmGpuGrp_t groupId,
                                dcgm_field_entity_group_t entityGroupId, uint32_t entityId)
{
    return change_member(handle, WIRE_GROUP_ADD, groupId, entityGroupId, entityId);
}

dcgmReturn_t dcgmGroupRemoveEntity(dcgmHandle_t handle, dcgmGpuGrp_t groupId,
                                   dcgm_field_entity_group_t entityGroupId, uint32_t entityId)
{
    return change_member(handle, WIRE_GROUP_REMOVE, groupId, entityGroupId, entityId);
}

dcgmReturn_t dcgmGroupAddDevice(dcgmHandle_t handle, dcgmGpuGrp_t groupId, uint32_t gpuId)
{
    return change_member(handle, WIRE_GROUP_ADD, groupId, DCGM_FE_GPU, gpuId);
}

dcgmReturn_t dcgmGroupRemoveDevice(dcgmHandle_t handle, dcgmGpuGrp_t groupId, uint32_t gpuId)
{
    return change_member(handle, WIRE_GROUP_REMOVE, groupId, DCGM_FE_GPU, gpuId);
}

dcgmReturn_t dcgmGroupGetInfo(dcgmHandle_t handle, dcgmGpuGrp_t groupId,
                              dcgmGroupInfo_v3 *groupInfo)
{
    const uint32_t group = id_of(groupId);
    const struct fetch_argument argument = ARGUMENT(wire_group_info, group, &group);

    return session_fetch(handle, WIRE_GROUP_INFO, offsetof(struct wire_group_info, info), groupInfo,
                         dcgmGroupInfo_version3, &argument, 1);
}

dcgmReturn_t dcgmGroupGetAllIds(dcgmHandle_t handle, dcgmGpuGrp_t *groupIdList, uint32_t *count)
{
    struct wire_group_ids message = {0};

    if (groupIdList == NULL || count == NULL)
        return DCGM_ST_BADPARAM;
    dcgmReturn_t result = session_call(handle, WIRE_GROUP_IDS, &message);
    if (result != DCGM_ST_OK)
        return result;
    for (*count = 0; *count < message.count && *count < ARRAY_LEN(message.ids); ++*count)
        groupIdList[*count] = message.ids[*count];
    return DCGM_ST_OK;
}

dcgmReturn_t dcgmFieldGroupCreate(dcgmHandle_t handle, int32_t numFieldIds,
                                  const uint16_t *fieldIds, const char *fieldGroupName,
                                  dcgmFieldGrp_t *fieldGroupId)
{
    struct wire_field_group message = {
        .info = {.version = dcgmFieldGroupInfo_version1, .numFieldIds = (uint32_t)numFieldIds}};

    if (numFieldIds < 1 || numFieldIds >= DCGM_MAX_FIELD_IDS_PER_FIELD_GROUP || fieldIds == NULL ||
        fieldGroupName == NULL || fieldGroupId == NULL ||
        strlen(fieldGroupName) >= sizeof(message.info.fieldGroupName))
        return DCGM_ST_BADPARAM;
    TEXT_COPY(message.info.fieldGroupName, fieldGroupName);
    memcpy(message.info.fieldIds, fieldIds, (size_t)numFieldIds * sizeof(*fieldIds));
    dcgmReturn_t result = session_call(handle, WIRE_FIELD_GROUP_CREATE, &message);
    if (result == DCGM_ST_OK)
        *fieldGroupId = message.info.fieldGroupId;
    return result;
}

dcgmReturn_t dcgmFieldGroupDestroy(dcgmHandle_t handle, dcgmFieldGrp_t fieldGroupId)
{
    struct wire_field_group message = {
        .info = {.version = dcgmFieldGroupInfo_version1, .fieldGroupId = id_of(fieldGroupId)}};

    return session_call(handle, WIRE_FIELD_GROUP_DESTROY, &message);
}

dcgmReturn_t dcgmFieldGroupGetInfo(dcgmHandle_t handle, dcgmFieldGroupInfo_v1 *fieldGroupInfo)
{
    dcgmReturn_t result = check_version(fieldGroupInfo, dcgmFieldGroupInfo_version1);

    if (result != DCGM_ST_OK)
        return result;
    const dcgmFieldGrp_t id = id_of(fieldGroupInfo->fieldGroupId);
    const struct fetch_argument argument = ARGUMENT(wire_field_group, info.fieldGroupId, &id);
    return session_fetch(handle, WIRE_FIELD_GROUP_INFO, offsetof(struct wire_field_group, info),
                         fieldGroupInfo, dcgmFieldGroupInfo_version1, &argument, 1);
}

dcgmReturn_t dcgmFieldGroupGetAll(dcgmHandle_t handle, dcgmAllFieldGroup_v1 *allGroupInfo)
{
    return session_fetch(handle, WIRE_FIELD_GROUPS, offsetof(struct wire_field_groups, all),
                         allGroupInfo, dcgmAllFieldGroup_version1, NULL, 0);
}
