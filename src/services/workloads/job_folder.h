/* One reading of the job-mapping directory, which has a file of job ids for each device. */
#pragma once

#include "services/workloads/claims.h"

/* The user's own limits, in place of ours; 0 if not given. A file over one is left out whole. */
struct job_limits {
    int64_t file_bytes, id_bytes, file_jobs;
    bool zero_is_no_job; /* a line "0" counts as blank */
};

/* A new set of the jobs' claims. `problems` gets a line for whatever is left out. */
struct claim_set *job_folder_read(const char *path, struct job_limits limits,
                                  struct buffer *problems);
