#!/usr/bin/env bash
# Several nodes, a rank for each GPU:  sbatch nodes.sbatch recommend graph.tplink -i pic -o out.parquet
# Options before the script's name win, as in: sbatch --nodes=8 nodes.sbatch ... For CPUs, add --gres=none.
#SBATCH --job-name=tplink
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gres=gpu:4
#SBATCH --cpus-per-task=8
#SBATCH --mem=128G
#SBATCH --time=4:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail
exec srun --cpus-per-task="$SLURM_CPUS_PER_TASK" --kill-on-bad-exit tplink "$@"
