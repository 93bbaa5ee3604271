#!/bin/bash
# From a file of many positions to one table of each kind, on Slurm:
#   plate.sh plate.nd2 results [CHANNEL]
# CHANNEL is the one to segment (default: 0). Run it again to redo only the positions that have no result.
# Ask for more with SBATCH_MEM_PER_NODE=16G or SBATCH_TIMELIMIT=240 in the environment.
#SBATCH --cpus-per-task=2 --mem=4G --time=60
set -euo pipefail

submit() {
    local script images results channel=${3:-0} positions array
    script=$(realpath "$0")
    images=$(realpath -e "$1")
    positions=$(check-tracks "$images" --json | python3 -c 'import json, sys; print(len(json.load(sys.stdin)["series"]))')
    mkdir -p "$2/logs"
    results=$(realpath "$2")
    # Results of another file or channel must not pass for this one's.
    if [[ -e $results/input.txt && $(<"$results/input.txt") != "$images $channel" ]]; then
        echo "plate.sh: $2 holds results for $(<"$results/input.txt"); name another folder" >&2
        exit 2
    fi
    echo "$images $channel" >"$results/input.txt"
    array=$(sbatch --parsable --chdir="$results" --output=logs/%a.log --array="0-$((positions - 1))" \
        "$script" --position "$images" "$channel")
    sbatch --chdir="$results" --output=logs/tables.log --dependency="afterany:${array%%;*}" \
        "$script" --tables "$images" "$positions"
}

track_position() {
    local images=$1 channel=$2 series=$SLURM_ARRAY_TASK_ID
    [[ -e $series.zarr ]] && return
    segment-cells "$images" --series "$series" --channel "$channel" |
        track-graph --images "$images" --channel "$channel" -o "$series.zarr"
}

make_tables() {
    local images=$1 results
    # Every position is named, not only those that have a result, so that a failed job gets its row too.
    mapfile -t results < <(seq --format=%g.zarr 0 $(($2 - 1)))
    measure-tracks "${results[@]}" --images "$images" --keep-going --force \
        -o cells.csv --tracks tracks.csv --frames frames.csv --quality quality.csv
}

case ${1:-} in
--position) track_position "${@:2}" ;;
--tables) make_tables "${@:2}" ;;
*)
    if (($# < 2 || $# > 3)); then
        echo "usage: plate.sh IMAGES FOLDER [CHANNEL]" >&2
        exit 2
    fi
    submit "$@"
    ;;
esac
