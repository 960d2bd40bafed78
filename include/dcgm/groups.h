/* Groups of entities, and groups of fields. */
#pragma once

#include <dcgm/base.h>

#define DCGM_MAX_NUM_GROUPS 64
#define DCGM_GROUP_ALL_GPUS 0x7fffffff
#define DCGM_GROUP_ALL_NVSWITCHES 0x7ffffffe
#define DCGM_GROUP_ALL_INSTANCES 0x7ffffffd
#define DCGM_GROUP_ALL_COMPUTE_INSTANCES 0x7ffffffc
#define DCGM_GROUP_ALL_ENTITIES 0x7ffffffb
#define DCGM_GROUP_NULL 0x7ffffffa
#define DCGM_GROUP_MAX_ENTITIES_V1 64
#define DCGM_GROUP_MAX_ENTITIES_V2 1024
#define DCGM_MAX_NUM_FIELD_GROUPS 64
#define DCGM_MAX_FIELD_IDS_PER_FIELD_GROUP 128

typedef enum {
    DCGM_GROUP_DEFAULT = 0,
    DCGM_GROUP_EMPTY = 1,
    DCGM_GROUP_DEFAULT_NVSWITCHES = 2,
    DCGM_GROUP_DEFAULT_INSTANCES = 3,
    DCGM_GROUP_DEFAULT_COMPUTE_INSTANCES = 4,
    DCGM_GROUP_DEFAULT_EVERYTHING = 5,
} dcgmGroupType_t;

typedef struct {
    uint32_t version;
    uint32_t numFieldIds;
    dcgmFieldGrp_t fieldGroupId;
    char fieldGroupName[DCGM_MAX_STR_LENGTH];
    uint16_t fieldIds[DCGM_MAX_FIELD_IDS_PER_FIELD_GROUP];
} dcgmFieldGroupInfo_v1, dcgmFieldGroupInfo_t;
#define dcgmFieldGroupInfo_version1 DCGM_VERSION_WORD(dcgmFieldGroupInfo_v1, 1)

typedef struct {
    uint32_t version;
    uint32_t numFieldGroups;
    dcgmFieldGroupInfo_v1 fieldGroups[DCGM_MAX_NUM_FIELD_GROUPS];
} dcgmAllFieldGroup_v1, dcgmAllFieldGroup_t;
#define dcgmAllFieldGroup_version1 DCGM_VERSION_WORD(dcgmAllFieldGroup_v1, 1)

typedef struct {
    uint32_t version;
    uint32_t count;
    char groupName[DCGM_MAX_STR_LENGTH];
    dcgmGroupEntityPair_t entityList[DCGM_GROUP_MAX_ENTITIES_V2];
} dcgmGroupInfo_v3, dcgmGroupInfo_t;
#define dcgmGroupInfo_version3 DCGM_VERSION_WORD(dcgmGroupInfo_v3, 3)

dcgmReturn_t dcgmFieldGroupCreate(dcgmHandle_t handle, int32_t numFieldIds,
                                  const uint16_t *fieldIds, const char *fieldGroupName,
                                  dcgmFieldGrp_t *fieldGroupId);
dcgmReturn_t dcgmFieldGroupDestroy(dcgmHandle_t handle, dcgmFieldGrp_t fieldGroupId);
dcgmReturn_t dcgmFieldGroupGetAll(dcgmHandle_t handle, dcgmAllFieldGroup_v1 *allGroupInfo);
dcgmReturn_t dcgmFieldGroupGetInfo(dcgmHandle_t handle, dcgmFieldGroupInfo_v1 *fieldGroupInfo);
dcgmReturn_t dcgmGroupAddDevice(dcgmHandle_t handle, dcgmGpuGrp_t groupId, uint32_t gpuId);
dcgmReturn_t dcgmGroupAddEntity(dcgmHandle_t handle, dcgmGpuGrp_t groupId,
                                dcgm_field_entity_group_t entityGroupId, uint32_t entityId);
dcgmReturn_t dcgmGroupCreate(dcgmHandle_t handle, dcgmGroupType_t type, const char *groupName,
                             dcgmGpuGrp_t *grpId);
dcgmReturn_t dcgmGroupDestroy(dcgmHandle_t handle, dcgmGpuGrp_t groupId);
dcgmReturn_t dcgmGroupGetInfo(dcgmHandle_t handle, dcgmGpuGrp_t groupId,
                              dcgmGroupInfo_v3 *groupInfo);
dcgmReturn_t dcgmGroupGetAllIds(dcgmHandle_t handle, dcgmGpuGrp_t *groupIdList, uint32_t *count);
dcgmReturn_t dcgmGroupRemoveDevice(dcgmHandle_t handle, dcgmGpuGrp_t groupId, uint32_t gpuId);
dcgmReturn_t dcgmGroupRemoveEntity(dcgmHandle_t handle, dcgmGpuGrp_t groupId,
                                   dcgm_field_entity_group_t entityGroupId, uint32_t entityId);
