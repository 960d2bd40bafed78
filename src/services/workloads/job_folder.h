/* One reading of the job-mapping directory, which has a file of job ids for each device. */
#pragma once

#include "services/workloads/claims.h"

/* A new set of the jobs' claims. `problems` gets a line for whatever is left out. */
struct claim_set *job_folder_read(const char *path, struct buffer *problems);
