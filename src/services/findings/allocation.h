/* The job to which Slurm or Kubernetes has given a GPU, as far as the exporters know. */
#pragma once

#include "services/findings/judge/job.h"
#include "services/workloads/holder_list.h"

/* Takes one exporter's holders into a job that starts zeroed. */
void allocation_add(struct job_identity *job, const struct holder_list *holders);
