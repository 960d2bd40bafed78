/* What a job has used of one GPU or MIG instance. */
#pragma once

#include "services/groups/member_watch.h"
#include "services/jobs/observations.h"
#include "services/jobs/saved.h"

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
    struct totals open;       /* the windows of the job's interval so far, which `gauge` lacks */
    bool has_had_window;
    bool is_shared; /* only what the instance is part of has a value */
};

struct gauge_tally usage_row_gauge(const struct usage_row *row); /* with the open windows */

struct usage {
    struct lasting_name of;
    char name[VALUE_TEXT_SIZE];
    struct optional_integer gpu, entity; /* the ids, as last seen */
    bool in_group;                       /* for an instance; otherwise its GPU is */
    struct usage_row rows[MEASURE_ROWS];
    struct energy_tally energy;
    struct observations observations;
    struct xid_place xid_place;
    struct gaps health_gaps, xid_gaps;
    double last_at;     /* of the newest power, energy or instance reading, with which a job ends */
    bool has_been_seen; /* by this engine */
    bool is_attached;   /* to the cells that the entity has now */
    bool wants_verdict; /* health is to be judged at the next look */
};

/*
 * Takes in what is new. The entity is NULL if the engine does not have it now. The watch's first
 * fields are the measures'. Returns whether there was an Xid, which is worth saving at once.
 */
bool usage_observe(struct usage *usage, const struct entity *entity,
                   const struct member_watch *watch, const struct job_clock *clock);

/* `saved` needs only its `of`. After a reboot no counter carries on from its saved value. */
void usage_restore(struct usage *usage, const struct saved_usage *saved,
                   const struct job_clock *clock);
struct saved_usage usage_save(struct usage *usage, double seconds, struct arena *arena);
void usage_clear(struct usage *usage);

/* The Xids that the entity has had so far are not the job's. */
void usage_pass_xids(struct usage *usage, const struct entity *entity);

/* For a job of this length. */
struct doc_usage usage_report(const struct usage *usage, double seconds, struct arena *arena);

/* The same for the GPU of this number, which has yet to tell its UUID. */
struct doc_usage usage_report_awaited(unsigned id, double seconds, struct arena *arena);
