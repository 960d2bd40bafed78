/* The running jobs, and the reports of those that have stopped. */
#pragma once

#include "jobs/groups.h"

struct jobs;

struct jobs *jobs_new(struct event_base *loop, struct engine *engine, struct archive *archive,
                      const json_t *records);
void jobs_free(struct jobs *jobs); /* saves those that are running */

/* Ids may be any text, or NULL. A start or a stop goes on until the job is settled. */
bool jobs_start(struct jobs *jobs, const char *id, const struct group *group, struct refusal *why);
bool jobs_stop(struct jobs *jobs, const char *id, struct refusal *why);

/* Has a running job's GPUs read now, which unsettles it for a moment. */
void jobs_refresh(struct jobs *jobs, const char *id);
bool jobs_is_settled(const struct jobs *jobs, const char *id);

bool jobs_remove(struct jobs *jobs, const char *id, struct refusal *why);
void jobs_remove_all(struct jobs *jobs);

/* Call until it returns true. Then either the caller owns *report, or *why is set. */
bool jobs_report(struct jobs *jobs, const char *id, json_t **report, struct refusal *why);

/* The id of the latest job that saw the process, for use at once; or NULL. */
const char *jobs_find_pid(const struct jobs *jobs, int64_t pid);
