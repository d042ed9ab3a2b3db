#!/bin/bash
# A Slurm job that puts itself back in the queue until its run is finished:
#
#     sbatch scripts/job.slurm -o results cylinder.msh cylinder.toml
#
# The arguments are those of `solver run`. Add your partition and account below. A build with MPI
# takes more GPUs, one for each task: sbatch --ntasks=8 scripts/job.slurm ...
#SBATCH --job-name=solver
#SBATCH --ntasks=1
#SBATCH --gpus-per-task=1
#SBATCH --time=04:00:00
#SBATCH --signal=USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append

# Slurm sends the signal to job steps only, hence srun. The 300 seconds before the time limit
# must hold one step and one checkpoint.
srun solver run --resume --device gpu "$@"
status=$?

if [ "$status" -eq 75 ]; then
    exec scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
