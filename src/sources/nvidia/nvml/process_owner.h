/* The pod or Slurm job that a process belongs to, as its cgroups tell. */
#pragma once

#include "model/fields/processes.h"

/* Sets `pod_uid`, `container_id` and `job` where they can be found. */
void process_owner_find(struct gpu_process *process);
