/* The Slurm job that a cgroup belongs to. */
#pragma once

#include "model/fields/processes.h"

/*
 * From one line of /proc/PID/cgroup: the job's id, else its SLUID, else nothing. Finding a SLUID's
 * id reads `proc_root` once for each job. Any thread may call it.
 */
void slurm_job_find(const char *line, const char *proc_root, char job[JOB_ID_SIZE]);
