#!/bin/bash
#SBATCH --gpus=1 --cpus-per-task=8 --mem=32G --time=60 --signal=B:TERM@120
# The training saves shortly before the time limit. The same line goes on from there:
#   sbatch train.sbatch MyCells -o cells.pt
exec embedtrack-train "$@" --resume
