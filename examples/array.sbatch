#!/bin/bash
#SBATCH --cpus-per-task=2 --mem=4G --time=30
# One task for each sequence:  sbatch --array=0-1 array.sbatch MyCells/01 MyCells/02
set -euo pipefail
shift "$SLURM_ARRAY_TASK_ID"
segment-cells "$1" | track-graph --images "$1" -o "$1_RES"
