#!/bin/bash
# Usage: sbatch jobs/one-node.slurm JOB.toml, with gridquorum on the PATH.
# Submit it again to carry on after the time limit.
#SBATCH --nodes=1
#SBATCH --exclusive
#SBATCH --time=01:00:00
#SBATCH --signal=B:USR1@60

# gridquorum starts MPI itself, with the flags that surviving needs.
exec gridquorum run "${1:?name a job file}" --resume
