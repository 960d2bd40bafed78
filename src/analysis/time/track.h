/* The whole run in a bounded number of equal bins, for finding its phases and its step. */
#pragma once

#include "analysis/input.h"

/* Each member is a time in nanoseconds. */
struct track_bin {
    float known; /* for which we can tell whether the GPU worked */
    float kernel, copy, tensor, dram;
};

struct activity_track {
    struct time_span whole;
    int64_t bin_ns;
    struct track_bin *bins;
    size_t count, capacity;
};

/* With `traced`, it holds the program's launches, and nothing of what the counters show. */
void track_read(struct activity_track *track, const struct run_input *input, bool traced);
void track_free(struct activity_track *track);

static inline bool bin_is_active(const struct track_bin *bin)
{
    return bin->kernel > 0 || bin->copy > 0;
}
