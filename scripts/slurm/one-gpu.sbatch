#!/usr/bin/env bash
# One GPU:  sbatch one-gpu.sbatch recommend graph.tplink -i pic -o out.parquet
# If it is pre-empted or runs out of time, submit it again: it goes on from its finished shards.
#SBATCH --job-name=tplink
#SBATCH --gres=gpu:1
#SBATCH --cpus-per-task=8
#SBATCH --mem=32G
#SBATCH --time=4:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail
exec tplink "$@" --threads "$SLURM_CPUS_PER_TASK"
