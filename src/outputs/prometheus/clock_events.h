/* The recent samples of one GPU's clock-event reasons, for DCGM_EXP_CLOCK_EVENTS_COUNT. */
#pragma once

#include "base/util.h"

/* Starts zeroed. */
struct clock_history {
    struct clock_sample {
        int64_t at_ns;
        uint64_t reasons;
    } * samples;
    size_t count, capacity;
};

/* A sample that is there already is ignored. Those before the window are forgotten. */
void clock_history_add(struct clock_history *history, int64_t at_ns, uint64_t reasons,
                       int64_t window_ns);
size_t clock_history_count(const struct clock_history *history, uint64_t reason, int64_t since_ns);
void clock_history_clear(struct clock_history *history);
