/* One pass over a capture, in which any time without a sample is a gap. */
#pragma once

#include "tools/capture/reader.h"

struct timeline {
    struct capture_reader *reader;
    struct reason why; /* after the last entry: STATUS_OK, or the damage that ended the pass */
    struct capture_entry held;
    bool holding;
    int64_t position_ns; /* -1 before the first entry */
};

void timeline_start(struct timeline *timeline, struct capture_reader *reader);
bool timeline_next(struct timeline *timeline, struct capture_entry *out);

static inline int64_t entry_ns(const struct capture_entry *entry)
{
    return entry->end_ns - entry->start_ns;
}
