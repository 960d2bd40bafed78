/* A job's report as dcgmi's tables. */
#pragma once

#include "model/documents/job.h"

/* The summary, or else a table for each GPU and instance of the job's group. */
void stats_print_job(const struct doc_job *report, bool per_member);

/* The heading, and a table for each of those on which the job saw the process. */
void stats_print_process(const struct doc_job *report, int64_t pid);
