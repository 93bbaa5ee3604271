#!/bin/bash
# Three containers, one pipe, no shared disk:  apptainer-pipe.sh cpu.sif 01_GT
set -euo pipefail
apptainer exec "$1" degrade "$2/TRA" --error mixed --fraction 0.1 --seed 1 |
    apptainer exec "$1" track-graph |
    apptainer exec "$1" evaluate --truth "$2"
