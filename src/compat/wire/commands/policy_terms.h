/* Policies and their notices in DCGM's structs. */
#pragma once

#include "model/documents/policy.h"

#include <dcgm/dcgm.h>

int policy_terms_read(const dcgmPolicy_v1 *policy, struct policy_terms *out); /* a dcgmReturn_t */
void policy_terms_write(const struct policy_terms *terms, dcgmPolicy_v1 *out);
void policy_notice_write(const struct doc_notice *notice, int64_t time_us,
                         dcgmPolicyCallbackResponse_v2 *out);
