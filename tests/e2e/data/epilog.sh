#!/bin/sh
# A Slurm epilog as sites write it for DCGM.
set -e
dcgmi stats -x "$SLURM_JOBID"
dcgmi stats -v -j "$SLURM_JOBID" > "gpu-stats-$SLURM_JOBID.out"
dcgmi group -d "$(cat "group-$SLURM_JOBID")"
