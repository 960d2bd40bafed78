#include "services/workloads/claims.h"

const char *claim_kind_name(enum claim_kind kind)
{
    return kind == CLAIMS_PODS ? "pods" : "jobs";
}

bool claims_fit(const json_t *claims)
{
    return json_is_array(claims) && json_dumpb(claims, NULL, 0, JSON_COMPACT) <= MAX_CLAIMS_BYTES;
}
