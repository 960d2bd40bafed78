#include "compat/wire/commands/policy_terms.h"

#include <string.h>

static bool asks_for(const dcgmPolicy_v1 *policy, enum policy_condition condition)
{
    return ((uint32_t)policy->condition >> condition & 1) != 0;
}

static bool read_threshold(const dcgmPolicy_v1 *policy, enum policy_condition condition,
                           struct optional_integer *out)
{
    uint64_t value = policy->parms[condition].val.llval;

    *out = integer_if(asks_for(policy, condition), (int64_t)value);
    return !out->known || value <= POLICY_MAX_THRESHOLD;
}

int policy_terms_read(const dcgmPolicy_v1 *policy, struct policy_terms *out)
{
    *out = (struct policy_terms){.ecc = asks_for(policy, POLICY_ECC),
                                 .pcie = asks_for(policy, POLICY_PCIE),
                                 .nvlink = asks_for(policy, POLICY_NVLINK),
                                 .xid = asks_for(policy, POLICY_XID),
                                 .action = (unsigned)policy->action,
                                 .validation = (unsigned)policy->validation};
    if (policy->version != dcgmPolicy_version1)
        return DCGM_ST_VER_MISMATCH;
    bool fits = read_threshold(policy, POLICY_PAGES, &out->max_pages) &&
                read_threshold(policy, POLICY_TEMPERATURE, &out->max_celsius) &&
                read_threshold(policy, POLICY_POWER, &out->max_watts) &&
                out->action <= POLICY_MAX_ACTION && out->validation <= POLICY_MAX_VALIDATION;
    return fits ? DCGM_ST_OK : DCGM_ST_BADPARAM;
}

void policy_terms_write(const struct policy_terms *terms, dcgmPolicy_v1 *out)
{
    memset(out, 0, sizeof(*out));
    out->version = dcgmPolicy_version1;
    out->action = (dcgmPolicyAction_t)terms->action;
    out->validation = (dcgmPolicyValidation_t)terms->validation;
    for (enum policy_condition condition = 0; condition < POLICY_CONDITION_COUNT; condition++) {
        struct optional_integer threshold = policy_threshold(terms, condition);
        if (!policy_has(terms, condition))
            continue;
        out->condition |= 1U << condition;
        out->parms[condition].tag =
            threshold.known ? DCGM_POLICY_PARAM_LLONG : DCGM_POLICY_PARAM_BOOL;
        out->parms[condition].val.llval = threshold.known ? (uint64_t)threshold.value : 1;
    }
}

static uint32_t narrow(int64_t value)
{
    return (uint32_t)min_i64(max_i64(value, 0), UINT32_MAX);
}

void policy_notice_write(const struct doc_notice *notice, int64_t time_us,
                         dcgmPolicyCallbackResponse_v2 *out)
{
    memset(out, 0, sizeof(*out));
    out->version = dcgmPolicyCallbackResponse_version2;
    out->condition = (dcgmPolicyCondition_t)(1U << notice->condition);
    out->gpuId = notice->gpu;
    out->val.pci.timestamp = time_us; /* every kind begins with it */
    switch (notice->condition) {
    case POLICY_ECC:
        out->val.dbe.location = DCGM_DBE_LOCATION_DEVICE;
        out->val.dbe.numerrors = narrow(notice->value);
        break;
    case POLICY_PAGES:
        out->val.mpr.sbepages = narrow(notice->value - notice->uncorrectable_pages);
        out->val.mpr.dbepages = narrow(notice->uncorrectable_pages);
        break;
    case POLICY_NVLINK:
        out->val.nvlink.fieldId = (uint16_t)notice->field;
        out->val.nvlink.counter = narrow(notice->value);
        break;
    default: /* the other four have one layout */
        out->val.pci.counter = narrow(notice->value);
    }
}
