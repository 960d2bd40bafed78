/* What a job has used of one GPU. */
#pragma once

#include "jobs/measures.h"
#include "jobs/sightings.h"
#include "jobs/tally.h"

struct job_clock {
    int64_t origin_ns;  /* monotonic: when the job began */
    int64_t watched_ns; /* when this engine took it up */
    int64_t interval_ns;
};

struct usage_row {
    struct gauge_tally gauge; /* for processes and Xids, only its time counts */
    struct counter_tally counter;
    const struct reason *why; /* the last that it had no value for; or NULL */
    int64_t taken_ns;         /* the time of the last reading that was used */
    struct totals totals;     /* the cell's, when last looked at */
};

struct usage {
    char uuid[VALUE_TEXT_SIZE], name[VALUE_TEXT_SIZE];
    int id; /* -1 until the GPU has been seen */
    struct usage_row rows[MEASURE_COUNT];
    struct energy_tally energy;
    struct sightings sightings;
    double last_at; /* of the newest power or energy reading, with which a job ends */
    bool attached;
    int64_t judged_ns;
};

/*
 * Takes in what is new. The view's first entries are the measures' fields. Returns whether there
 * was an Xid, which is worth saving at once.
 */
bool usage_observe(struct usage *usage, const struct gpu *gpu, const struct view *view,
                   const struct job_clock *clock);

/* `saved` needs only a "uuid". After a reboot no counter carries on from its saved value. */
void usage_restore(struct usage *usage, const json_t *saved, bool same_boot);
json_t *usage_save(const struct usage *usage);

/* One member of a report's "gpus", for a job of this length. */
json_t *usage_report(const struct usage *usage, double seconds);
