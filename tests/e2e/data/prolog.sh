#!/bin/sh
# A Slurm prolog as sites write it for DCGM.
set -e
created=$(dcgmi group -c "job_$SLURM_JOBID" --default)
group=$(echo "$created" | awk '{print $10}')
dcgmi stats -g "$group" -e
dcgmi stats -g "$group" -s "$SLURM_JOBID"
echo "$group" > "group-$SLURM_JOBID"
