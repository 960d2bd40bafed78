/* A job's report in DCGM's structs. What was not measured is a blank. */
#pragma once

#include "model/documents/job.h"

#include <dcgm/dcgm.h>

void job_stats_write(const struct doc_job *report, struct arena *arena, dcgmJobInfo_v3 *out);

/* What the job saw of the process `out->pid` on those GPUs, a bit for each. False if nothing. */
bool process_stats_write(const struct doc_job *report, uint32_t gpus, struct arena *arena,
                         dcgmPidInfo_v2 *out);
