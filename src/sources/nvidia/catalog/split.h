/* Splitting metrics into the fewest sets that each take one pass. */
#pragma once

#include "sources/nvidia/sampler/host.h"

enum {
    SPLIT_MAX_METRICS = 64
};

struct split {
    size_t passes; /* of all the metrics together */
    size_t passes_alone[SPLIT_MAX_METRICS];
    /* Bit i stands for metric i. One that takes several passes alone is in no set. */
    uint64_t sets[SPLIT_MAX_METRICS];
    size_t set_count;
};

/* For 1 to SPLIT_MAX_METRICS full names, with CUPTI loaded. The search is not exhaustive. */
enum status split_metrics(const struct chip *chip, const char *const *metrics, size_t count,
                          struct split *out, struct reason *why);

/* Lists the metrics of a set and returns how many there are. */
size_t split_members(uint64_t set, const char *const *metrics,
                     const char *members[SPLIT_MAX_METRICS]);

/* Whether sampling these together may flood the hardware buffer: see metric_add_slots. */
bool metrics_exceed_slots(const struct chip *chip, const char *const *metrics, size_t count);
