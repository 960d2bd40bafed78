/* Policies, and the calls that a violation leads to. */
#pragma once

#include <dcgm/base.h>

#define DCGM_POLICY_COND_IDX_MAX 7
#define DCGM_POLICY_COND_MAX 7

typedef enum {
    DCGM_POLICY_COND_IDX_DBE = 0,
    DCGM_POLICY_COND_IDX_PCI = 1,
    DCGM_POLICY_COND_IDX_MAX_PAGES_RETIRED = 2,
    DCGM_POLICY_COND_IDX_THERMAL = 3,
    DCGM_POLICY_COND_IDX_POWER = 4,
    DCGM_POLICY_COND_IDX_NVLINK = 5,
    DCGM_POLICY_COND_IDX_XID = 6,
} dcgmPolicyConditionIdx_t;

typedef enum {
    DCGM_POLICY_COND_DBE = 1,
    DCGM_POLICY_COND_PCI = 2,
    DCGM_POLICY_COND_MAX_PAGES_RETIRED = 4,
    DCGM_POLICY_COND_THERMAL = 8,
    DCGM_POLICY_COND_POWER = 16,
    DCGM_POLICY_COND_NVLINK = 32,
    DCGM_POLICY_COND_XID = 64,
} dcgmPolicyCondition_t;

typedef enum {
    DCGM_POLICY_MODE_AUTOMATED = 0,
    DCGM_POLICY_MODE_MANUAL = 1,
} dcgmPolicyMode_t;

typedef enum {
    DCGM_POLICY_ISOLATION_NONE = 0,
} dcgmPolicyIsolation_t;

typedef enum {
    DCGM_POLICY_ACTION_NONE = 0,
    DCGM_POLICY_ACTION_GPURESET = 1,
} dcgmPolicyAction_t;

typedef enum {
    DCGM_POLICY_VALID_NONE = 0,
    DCGM_POLICY_VALID_SV_SHORT = 1,
    DCGM_POLICY_VALID_SV_MED = 2,
    DCGM_POLICY_VALID_SV_LONG = 3,
    DCGM_POLICY_VALID_SV_XLONG = 4,
} dcgmPolicyValidation_t;

typedef enum {
    DCGM_POLICY_FAILURE_NONE = 0,
} dcgmPolicyFailureResp_t;

typedef enum {
    DCGM_DBE_LOCATION_L1 = 0,
    DCGM_DBE_LOCATION_L2 = 1,
    DCGM_DBE_LOCATION_DEVICE = 2,
    DCGM_DBE_LOCATION_REGISTER = 3,
    DCGM_DBE_LOCATION_TEXTURE = 4,
} dcgmPolicyDbeLocation_t;

typedef enum {
    DCGM_POLICY_PARAM_BOOL = 0,
    DCGM_POLICY_PARAM_LLONG = 1,
} dcgmPolicyParamTag_t;

typedef struct {
    dcgmPolicyParamTag_t tag;
    union {
        uint32_t boolean;
        uint64_t llval;
    } val;
} dcgmPolicyConditionParams_t;

typedef struct {
    uint32_t version;
    dcgmPolicyCondition_t condition;
    dcgmPolicyMode_t mode;
    dcgmPolicyIsolation_t isolation;
    dcgmPolicyAction_t action;
    dcgmPolicyValidation_t validation;
    dcgmPolicyFailureResp_t response;
    dcgmPolicyConditionParams_t parms[DCGM_POLICY_COND_MAX];
} dcgmPolicy_v1, dcgmPolicy_t;
#define dcgmPolicy_version1 DCGM_VERSION_WORD(dcgmPolicy_v1, 1)

typedef struct {
    int64_t timestamp;
    dcgmPolicyDbeLocation_t location;
    uint32_t numerrors;
} dcgmPolicyConditionDbe_t;

typedef struct {
    int64_t timestamp;
    uint32_t counter;
} dcgmPolicyConditionPci_t;

typedef struct {
    int64_t timestamp;
    uint32_t sbepages;
    uint32_t dbepages;
} dcgmPolicyConditionMpr_t;

typedef struct {
    int64_t timestamp;
    uint32_t thermalViolation;
} dcgmPolicyConditionThermal_t;

typedef struct {
    int64_t timestamp;
    uint32_t powerViolation;
} dcgmPolicyConditionPower_t;

typedef struct {
    int64_t timestamp;
    uint16_t fieldId;
    uint32_t counter;
} dcgmPolicyConditionNvlink_t;

typedef struct {
    int64_t timestamp;
    uint32_t errnum;
} dcgmPolicyConditionXID_t;

typedef struct {
    uint32_t version;
    dcgmPolicyCondition_t condition;
    union {
        dcgmPolicyConditionDbe_t dbe;
        dcgmPolicyConditionPci_t pci;
        dcgmPolicyConditionMpr_t mpr;
        dcgmPolicyConditionThermal_t thermal;
        dcgmPolicyConditionPower_t power;
        dcgmPolicyConditionNvlink_t nvlink;
        dcgmPolicyConditionXID_t xid;
    } val;
    uint32_t gpuId;
} dcgmPolicyCallbackResponse_v2, dcgmPolicyCallbackResponse_t;
#define dcgmPolicyCallbackResponse_version2 DCGM_VERSION_WORD(dcgmPolicyCallbackResponse_v2, 2)

typedef int32_t (*fpRecvUpdates)(dcgmPolicyCallbackResponse_v2 *response, uint64_t userData);

dcgmReturn_t dcgmPolicyGet(dcgmHandle_t handle, dcgmGpuGrp_t groupId, int32_t count,
                           dcgmPolicy_v1 *policy, dcgmStatus_t statusHandle);
dcgmReturn_t dcgmPolicyRegister_v2(dcgmHandle_t handle, dcgmGpuGrp_t groupId,
                                   dcgmPolicyCondition_t condition, fpRecvUpdates callback,
                                   uint64_t userData);
dcgmReturn_t dcgmPolicySet(dcgmHandle_t handle, dcgmGpuGrp_t groupId, const dcgmPolicy_v1 *policy,
                           dcgmStatus_t statusHandle);
dcgmReturn_t dcgmPolicyUnregister(dcgmHandle_t handle, dcgmGpuGrp_t groupId,
                                  dcgmPolicyCondition_t condition);
dcgmReturn_t dcgmPolicyTrigger(dcgmHandle_t handle);
