/* Whether a session's samples can be true, and are still coming. No I/O. */
#pragma once

#include "base/util.h"

struct sample {
    uint64_t start_ns, end_ns; /* the GPU's clock, which is near the time of day */
};

/*
 * What has frozen, as a sentence, or NULL. `end_ns` is the sample's end on the same clock as
 * `last_end_ns`, the end of the last one that was taken.
 */
const char *sample_freeze(const struct sample *sample, double cycles, int64_t end_ns,
                          int64_t last_end_ns);

/* A session can go on decoding without an error and yet give too few samples, or none. */
struct silence {
    int64_t longest_ns;   /* that is no cause for alarm */
    int64_t decoded_ns;   /* when the last batch was */
    int64_t unsampled_ns; /* how far the samples have fallen behind our clock */
};

/* For a session that has just begun. `arrival_ns` is allowed for records to reach the host. */
struct silence silence_begin(int64_t longest_sample_ns, int64_t arrival_ns, int64_t now_ns);

/* Takes a batch whose samples cover that long. Returns whether the session has fallen silent. */
bool silence_note_batch(struct silence *silence, int64_t covered_ns, bool image_full,
                        int64_t now_ns);
