/* The pod or Slurm job that a process belongs to, as its cgroups tell. */
#pragma once

#include "fields/processes.h"

/* How --proc-root reaches the workers. */
#define PROC_ROOT_VARIABLE "WARPGAUGE_PROC_ROOT"

/* Sets `pod_uid` and `job` where they can be found. */
void process_owner_find(struct gpu_process *process);
