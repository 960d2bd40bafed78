/* One running job: its watch, its clock and the usage of each GPU and instance. */
#pragma once

#include "services/groups/members.h"
#include "services/jobs/job_name.h"
#include "services/jobs/saved.h"

#define JOB_FRESH_WAIT_NS (2 * SECOND)

struct job;

struct job_host {
    struct event_base *loop;
    struct engine *engine;
    struct event *save_soon; /* activated when a job has seen something that must not be lost */
};

struct job *job_new(const struct job_host *host, int64_t owner, const struct members *members,
                    int64_t interval_ms);
struct job *job_restore(const struct job_host *host, int64_t owner, const struct saved_job *saved);
void job_free(struct job *job);

/* It points into the job too, so write it at once. */
struct saved_job job_save(struct job *job, struct arena *arena);

/* Has the GPUs read now. Making or restoring a job does so too. */
void job_refresh(struct job *job);

/* The engine has not run for this long, and so has judged nothing. */
void job_note_pause(struct job *job, int64_t duration_ns);

/* Whether those readings are in, or have been given up on. Profiling may take a second longer. */
bool job_is_fresh(struct job *job, bool with_profiling);

/* A `final` report ends at the last refresh; any other ends now. */
struct doc_job *job_report(const struct job *job, const struct job_name *name, bool final,
                           struct arena *arena);

/* Every pid that was seen, once for each GPU and instance. */
integer_array job_pids(const struct job *job, struct arena *arena);
