#!/usr/bin/env bash
# One shard of a study for each task of a job array. From the folder that holds the fit:
#
#     job=$(sbatch --parsable --array=1-100 shards.slurm 100 toys fit --toys 10000)
#     sbatch --dependency=afterany:$job --wrap 'argand toys fit --toys 10000 --merge'
#
# The merge names any missing shards in the form that --array takes. The first argument stays the number of all shards.
#SBATCH --job-name=argand
#SBATCH --cpus-per-task=1
#SBATCH --mem=2G
#SBATCH --time=1:00:00
#SBATCH --output=argand-%A-%a.log
set -euo pipefail

exec argand "${@:2}" --shard "$SLURM_ARRAY_TASK_ID/$1" --threads "$SLURM_CPUS_PER_TASK"
