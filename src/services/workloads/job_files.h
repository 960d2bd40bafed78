/* Following the job-mapping directory as a prolog and an epilog change it. */
#pragma once

#include "services/workloads/job_folder.h"

struct event_base;
struct job_files;

/* `take` gets a reference to the jobs' claims: once before this returns, then after changes. */
struct job_files *job_files_new(struct event_base *loop, const char *path, struct job_limits limits,
                                void (*take)(void *context, struct claim_set *claims),
                                void *context);
void job_files_free(struct job_files *files); /* accepts NULL */
