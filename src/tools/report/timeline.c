#include "tools/report/timeline.h"

void timeline_start(struct timeline *timeline, struct capture_reader *reader)
{
    capture_rewind(reader);
    *timeline = (struct timeline){.reader = reader, .position_ns = -1};
}

bool timeline_next(struct timeline *timeline, struct capture_entry *out)
{
    if (!timeline->holding && !capture_next(timeline->reader, &timeline->held, &timeline->why))
        return false;

    /* A shorter hole is only the jitter of the samples' times. */
    int64_t shortest_ns = capture_header(timeline->reader)->period_ns / 2 + 1;
    timeline->holding = timeline->position_ns >= 0 &&
                        timeline->held.start_ns - timeline->position_ns >= shortest_ns;
    *out = timeline->held;
    if (timeline->holding)
        *out = (struct capture_entry){timeline->position_ns, out->start_ns, "unrecorded", NULL};
    timeline->position_ns = out->end_ns;
    return true;
}
