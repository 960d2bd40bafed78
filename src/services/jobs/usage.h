/* What a job has used of one GPU. */
#pragma once

#include "model/measures.h"
#include "services/jobs/gaps.h"
#include "services/jobs/observations.h"
#include "services/jobs/tally.h"
#include "services/jobs/xid_place.h"

struct job_clock {
    int64_t origin_ns;  /* monotonic: when the job began */
    int64_t watched_ns; /* when this engine took it up */
    int64_t saved_ns;   /* when the engine before last saved it; else as `origin_ns` */
    int64_t interval_ns;
    bool same_boot; /* as that engine's */
};

struct usage_row {
    struct gauge_tally gauge; /* for processes, only its time counts */
    struct counter_tally counter;
    const struct reason *why; /* the last that it had no value for; or NULL */
    int64_t taken_ns;         /* the time of the last reading that was used */
    struct totals totals;     /* the cell's, when last looked at */
};

struct usage {
    char uuid[VALUE_TEXT_SIZE], name[VALUE_TEXT_SIZE];
    int id; /* -1 until the GPU has been seen */
    struct usage_row rows[MEASURE_ROWS];
    struct energy_tally energy;
    struct observations observations;
    struct xid_place xid_place;
    struct gaps health_gaps, xid_gaps;
    double last_at; /* of the newest power or energy reading, with which a job ends */
    bool attached;
    bool wants_verdict; /* health is to be judged at the next look */
};

/*
 * Takes in what is new. The view's first entries are the measures' fields. Returns whether there
 * was an Xid, which is worth saving at once.
 */
bool usage_observe(struct usage *usage, const struct gpu *gpu, const struct view *view,
                   const struct job_clock *clock);

/* The engine does not have the GPU now. */
void usage_note_absence(struct usage *usage, const struct job_clock *clock);

/* `saved` needs only a "uuid". After a reboot no counter carries on from its saved value. */
void usage_restore(struct usage *usage, const json_t *saved, const struct job_clock *clock);
json_t *usage_save(const struct usage *usage, double seconds);
void usage_clear(struct usage *usage);

/* For a job that begins now: the Xids that the GPU has had are not its own. */
void usage_pass_xids(struct usage *usage, const struct gpu *gpu);

/* For the GPU of this number, which has yet to tell its UUID. */
json_t *usage_report_awaited(unsigned id, const struct job_clock *clock, double seconds);

/* One member of a report's "gpus", for a job of this length. */
json_t *usage_report(const struct usage *usage, double seconds);
