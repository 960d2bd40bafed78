#include "model/documents/policy.h"

const char *policy_condition_name(enum policy_condition condition)
{
    static const char *const names[POLICY_CONDITION_COUNT] = {
        "ecc", "pcie", "pages", "temperature", "power", "nvlink", "xid"};

    return names[condition];
}

struct optional_integer policy_threshold(const struct policy_terms *terms,
                                         enum policy_condition condition)
{
    const struct optional_integer thresholds[POLICY_CONDITION_COUNT] = {
        [POLICY_PAGES] = terms->max_pages,
        [POLICY_TEMPERATURE] = terms->max_celsius,
        [POLICY_POWER] = terms->max_watts};

    return thresholds[condition];
}

bool policy_has(const struct policy_terms *terms, enum policy_condition condition)
{
    const bool switches[POLICY_CONDITION_COUNT] = {[POLICY_ECC] = terms->ecc,
                                                   [POLICY_PCIE] = terms->pcie,
                                                   [POLICY_NVLINK] = terms->nvlink,
                                                   [POLICY_XID] = terms->xid};

    return switches[condition] || policy_threshold(terms, condition).known;
}

bool policy_is_empty(const struct policy_terms *terms)
{
    for (enum policy_condition condition = 0; condition < POLICY_CONDITION_COUNT; condition++) {
        if (policy_has(terms, condition))
            return false;
    }
    return true;
}
