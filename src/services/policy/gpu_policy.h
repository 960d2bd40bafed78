/* One GPU's policy: it takes its conditions' readings from a watch, and keeps how they stand. */
#pragma once

#include "engine/engine.h"
#include "services/policy/condition.h"
#include "services/policy/notices.h"

#define POLICY_INTERVAL_NS SECOND

/* Starts zeroed, but for the first four. */
struct gpu_policy {
    char uuid[VALUE_TEXT_SIZE];
    struct policy_terms terms;
    int64_t set_ns; /* an older reading is no start for a counter */
    bool is_logged;

    struct watched_condition {
        struct condition_state state;
        struct optional_integer value;
        const struct reason *unwatched; /* or NULL */
        uint64_t notices;
        double last_notice;
    } conditions[POLICY_CONDITION_COUNT];
    struct xid_state xids;
};

/* `gpu` is NULL if the driver does not list it. Returns whether anything shown has changed. */
bool gpu_policy_judge(struct gpu_policy *policy, const struct gpu *gpu, const struct watch *watch,
                      struct notice_log *notices);

bool gpu_policy_is_pending(const struct gpu_policy *policy);

/* Fills in the terms and the conditions. */
void gpu_policy_describe(const struct gpu_policy *policy, struct arena *arena,
                         struct doc_policy *out);
