/* From --metrics to the counters that one pass samples and the columns that a capture stores. */
#pragma once

#include "base/buffer.h"
#include "sources/nvidia/sampler/plan.h"
#include "tools/capture/capture.h"

#define DEFAULT_PRESET "default"
#define KERNELS_PRESET "kernels"

/* The weighted sum of some counters. */
struct recorded_column {
    struct {
        size_t counter;
        double weight;
    } terms[RECIPE_MAX_TERMS];
    size_t term_count;
    bool per_second;
    double peak; /* the most that can be true; 0 if any value can, NaN included */
};

struct selection {
    const char *counters[SET_MAX_METRICS]; /* the first counts cycles */
    size_t counter_count;
    uint64_t witnesses; /* counters that are not all 0 on a busy GPU; none if that is unsure */
    struct recorded_column columns[CAPTURE_MAX_METRICS];
    size_t column_count;
};

/*
 * Takes a preset or a list, and fills in the header's metrics and what is omitted. The selection
 * points into the header. On failure, `error` says what is wrong and what to do.
 */
bool selection_make(const char *text, const struct chip *chip, struct selection *out,
                    struct capture_header *header, struct buffer *error);
