/* When one condition of one GPU's policy gives a notice. It reads no clock and does no I/O. */
#pragma once

#include "base/clock.h"
#include "model/documents/policy.h"
#include "sources/nvidia/xid/ledger.h"

#define POLICY_QUIET_NS (5 * SECOND)

enum {
    CONDITION_MAX_INPUTS = 4,
    CONDITION_XID_CODES = 256, /* higher codes share the last place */
};

/* The fields that a condition reads, up to the first 0. Xids are not read as a field. */
extern const uint16_t condition_fields[POLICY_CONDITION_COUNT][CONDITION_MAX_INPUTS + 1];

/* Starts zeroed. */
struct condition_state {
    struct optional_integer told[CONDITION_MAX_INPUTS]; /* each counter, as far as it is old news */
    int64_t quiet_until_ns;
};

struct xid_state {
    bool has_begun;
    uint64_t told[CONDITION_XID_CODES];
    int64_t quiet_until_ns;
};

struct violation {
    unsigned field;
    int64_t value, uncorrectable_pages;
};

/*
 * Both return how many violations they put in `out`. An input that is not known gives none, and
 * growth that comes while it is unknown, or in the quiet time, is told afterwards.
 */
size_t condition_judge(struct condition_state *state, const struct policy_terms *terms,
                       enum policy_condition condition,
                       const struct optional_integer inputs[CONDITION_MAX_INPUTS], int64_t now_ns,
                       struct violation out[CONDITION_MAX_INPUTS]);
size_t condition_judge_xids(struct xid_state *state, const struct xid_tally *tallies, size_t count,
                            int64_t now_ns, struct violation out[CONDITION_XID_CODES]);

/* Of those that are known. */
int64_t condition_sum(const struct optional_integer inputs[CONDITION_MAX_INPUTS]);
