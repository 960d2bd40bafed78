/* The running jobs, and the reports of those that have stopped. */
#pragma once

#include "model/documents/job.h"
#include "services/groups/groups.h"
#include "services/jobs/job_name.h"

struct jobs;

struct jobs *jobs_new(struct event_base *loop, struct engine *engine, struct archive *archive);
void jobs_free(struct jobs *jobs); /* saves those that are running */

/* Adds a file's jobs. One that has been started since with the same name takes their place. */
void jobs_take_up(struct jobs *jobs, const struct record_set *records);

/* The id may be any text, or NULL. */
bool job_name_make(const char *id, int64_t owner, struct job_name *out, struct refusal *why);
bool jobs_check_known(const struct jobs *jobs, const struct job_name *name, struct refusal *why);

/*
 * Sets the name's owner to that of the job which its present owner means by the id: their own, else
 * the operators', else that of the only user who has one.
 */
bool jobs_resolve(const struct jobs *jobs, struct job_name *name, struct refusal *why);

/* A start or a stop goes on until the job is settled. */
bool jobs_start(struct jobs *jobs, const struct job_name *name, struct group *group,
                struct refusal *why);
/* The same for one that ends with the engine, and so is kept off the disk while it runs. */
bool jobs_start_unsaved(struct jobs *jobs, const struct job_name *name, struct group *group,
                        struct refusal *why);
void jobs_stop(struct jobs *jobs, const struct job_name *name);

/* Has a running job's GPUs read now, which unsettles it for a moment. */
void jobs_refresh(struct jobs *jobs, const struct job_name *name);
bool jobs_is_settled(const struct jobs *jobs, const struct job_name *name);

void jobs_remove(struct jobs *jobs, const struct job_name *name);
void jobs_remove_all(struct jobs *jobs, int64_t asker); /* for a user, only their own */

/* Call until it returns true. Then either *report is in the arena, or *why is set. */
bool jobs_report(struct jobs *jobs, const struct job_name *name, struct arena *arena,
                 struct doc_job **report, struct refusal *why);

/* The latest job that saw the process. */
bool jobs_find_pid(const struct jobs *jobs, int64_t pid, struct job_name *out);
