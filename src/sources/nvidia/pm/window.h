/* Turning a session's samples into means, and noticing when they stop making sense. */
#pragma once

#include "model/messages.h"
#include "sources/nvidia/sampler/plan.h"
#include "sources/nvidia/sampler/session.h"

struct item_total {
    double sum, seconds; /* value x time, and time */
    bool dropped, undefined;
};

struct pm_window {
    struct silence silence;
    int64_t last_end_ns;
    /* The newest sample waits here until a later one shows that the counters outlived it. */
    struct item_total newest[PLAN_MAX_ITEMS];
};

/* For a session that has just started. */
void pm_window_reset(struct pm_window *window, int64_t longest_sample_ns);

/* Decodes, adds to each item's total, and fills in the reply's evidence and counts. */
enum status pm_window_take(struct pm_window *window, struct pm_session *session,
                           const struct plan *plan, const struct metric_set *set,
                           struct item_total *totals, struct reply *reply);
