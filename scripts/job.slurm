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
#SBATCH --cpus-per-task=8
#SBATCH --time=04:00:00
#SBATCH --signal=USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append

# Set-up, factorisations and steady solves run on the CPUs. Some releases of Slurm do not pass
# their number on to srun.
launch=(srun --cpus-per-task="$SLURM_CPUS_PER_TASK")

# Several tasks form one run only through a plugin that suits the MPI library. The cluster's default
# comes first. `solver --version` fails unless MPI joins all tasks.
if [ "$SLURM_NTASKS" -gt 1 ]; then
    for plugin in "" --mpi=pmix --mpi=pmi2; do
        if "${launch[@]}" $plugin --time=2 --kill-on-bad-exit solver --version &>/dev/null; then
            launch+=($plugin)
            break
        fi
    done
fi

# Slurm sends the signal to job steps only, hence srun. The 300 seconds before the time limit
# must hold one step and one checkpoint.
"${launch[@]}" solver run --resume --device gpu "$@"
status=$?

if [ "$status" -eq 75 ]; then
    exec scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
