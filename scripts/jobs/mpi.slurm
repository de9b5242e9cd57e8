#!/usr/bin/env bash
# One fit, with its events divided among the job's tasks. argand must have been built with `--features mpi`.
#
#     sbatch --ntasks=4 --cpus-per-task=16 mpi.slurm analysis.json --out fit
#
#SBATCH --job-name=argand
#SBATCH --ntasks=2
#SBATCH --cpus-per-task=1
#SBATCH --mem-per-cpu=2G
#SBATCH --time=1:00:00
#SBATCH --output=argand-%j.log
set -euo pipefail

# Open MPI would otherwise hold all the threads of a rank to one core.
exec mpirun --bind-to none argand fit "$@" --threads "$SLURM_CPUS_PER_TASK"
