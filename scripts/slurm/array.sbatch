#!/usr/bin/env bash
# Tasks that share only a file system:  sbatch array.sbatch recommend graph.tplink -i pic -o out.parquet
# The last to finish writes the output. Number the tasks without gaps, as in: sbatch --array=0-63 array.sbatch ...
# After a failure, submit the whole array again: finished shards are skipped.
#SBATCH --job-name=tplink
#SBATCH --array=0-15
#SBATCH --cpus-per-task=4
#SBATCH --mem=16G
#SBATCH --time=4:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail
task=$((SLURM_ARRAY_TASK_ID - SLURM_ARRAY_TASK_MIN))/$SLURM_ARRAY_TASK_COUNT
exec tplink "$@" --task "$task" --threads "$SLURM_CPUS_PER_TASK"
