#!/usr/bin/env bash
# The driver behind every entry script:
#   run.sh tracking|linking DATASET NN [CONFIGURATION]    writes ../DATASET/NN_RES[-CONFIGURATION]
#   run.sh tool COMMAND...                                runs one cellpipe command
#
# Commands run in $CELLPIPE_IMAGE (a *.sif, or an image of $CELLPIPE_ENGINE, by default docker), else in a
# cellpipe.sif beside this file, else from $CELLPIPE_BIN or the venv that install.sh makes, else from the PATH.
#
# A file STEM.embedtrack.pt, STEM.distance.pt or STEM.toml beside this one replaces the published segmenter. STEM is
# DATASET, or DATASET-CONFIGURATION, or a CONFIGURATION that starts with "all".
#
# The columns of datasets.tsv:
#   spacing     of the voxels, or "unknown"
#   foi         the border outside the field of interest, in pixels
#   pipeline    relinked: all cells. seeded: only the lineages that NN_GT/TRA marks in the first frame
#   segmenter   what runs without a model file:
#                 preset: segment-classic | track-viterbi, and then track-graph unless the pipeline is seeded
#                 cells:  segment-cells | track-graph
#   general     whether the configurations "all..." learn from this data set
set -euo pipefail
cd -- "$(dirname -- "$0")"

fail() { echo "run.sh: $*" >&2; exit 2; }

image=${CELLPIPE_IMAGE:-}
[[ $image || ! -f cellpipe.sif ]] || image=cellpipe.sif
runner=(env)
if [[ $image ]]; then
    # Data may be linked in from elsewhere, so the links' targets are mounted too.
    mounts=()
    while IFS= read -r folder; do
        mounts+=("$([[ $image == *.sif ]] && echo --bind || echo --volume)" "$folder:$folder")
    done < <({ realpath .. "${TRAINING:-..}"; find .. "${TRAINING:-..}/" -maxdepth 2 -type l -exec realpath -qe {} + || true; } | sort -u)
    gpu=$(command -v nvidia-smi >/dev/null && nvidia-smi -L 2>/dev/null | head -1 || true)
    if [[ $image == *.sif ]]; then
        runner=(apptainer exec ${gpu:+--nv} --no-home --pwd "$(pwd -P)" "${mounts[@]}" "$image")
    else
        read -ra engine <<<"${CELLPIPE_ENGINE:-docker}"
        read -ra flags <<<"${CELLPIPE_FLAGS:-}"
        runner=("${engine[@]}" run --rm -i ${gpu:+--gpus all} --network none --user "$(id -u):$(id -g)")
        runner+=(${flags[@]+"${flags[@]}"} --workdir "$(pwd -P)" "${mounts[@]}" "$image")
    fi
else
    PATH=${CELLPIPE_BIN:+$CELLPIPE_BIN:}$PWD/venv/bin:$PATH
    remedy="install it, or set CELLPIPE_IMAGE"
    [[ ! -f install.sh ]] || remedy="run: sh '$PWD/install.sh'"
    command -v cellpipe >/dev/null || fail "cellpipe is not installed; $remedy"
fi
tool() { "${runner[@]}" cellpipe "$@"; }

if [[ ${1:-} == tool ]]; then
    tool "${@:2}"
    exit
fi

(($# >= 3)) || fail "usage: run.sh tracking|linking DATASET NN [CONFIGURATION]"
benchmark=$1 dataset=$2 number=$3 configuration=${4:-}
read -r _ spacing border pipeline segmenter _ < <(awk -v name="$dataset" '$1 == name' datasets.tsv | tr -d '\r') ||
    fail "datasets.tsv has no row for $dataset"
[[ $benchmark =~ ^(tracking|linking)$ ]] || fail "there is no benchmark $benchmark; choose tracking or linking"
[[ $pipeline =~ ^(relinked|seeded)$ ]] || fail "datasets.tsv: the pipeline of $dataset must be relinked or seeded"
[[ $segmenter =~ ^(preset|cells|)$ ]] || fail "datasets.tsv: the segmenter of $dataset must be preset or cells"
images=../$dataset/$number
stem=$dataset${configuration:+-$configuration}
[[ $configuration != all* ]] || stem=$configuration
seeds=()
[[ $pipeline != seeded ]] || seeds=(--seeds "${images}_GT/TRA")

calibrated() {
    if [[ $spacing == unknown ]]; then tool "$@"; else tool "$@" --spacing "$spacing"; fi
}

graph() { calibrated track-graph "$@" --images "$images"; }

tracked() {
    if [[ $benchmark == linking ]]; then
        graph "${images}_ERR_SEG"
        return
    fi
    for method in embedtrack distance; do
        if [[ -f $stem.$method.pt ]]; then
            calibrated "$method-predict" "$images" --model "$stem.$method.pt" | graph
            return
        fi
    done
    if [[ $segmenter == cells && ! -f $stem.toml && ! $configuration ]]; then
        calibrated segment-cells "$images" | graph
        return
    fi
    settings=(--preset "$dataset/$number")
    [[ $configuration != all* ]] || settings=(--preset primary)
    segmenting=("${settings[@]}")
    [[ ! -f $stem.toml ]] || segmenting=(--params "$stem.toml")
    [[ -f $stem.toml || ! $configuration ]] || fail "there is no model for $stem; run train-$stem.sh"
    calibrated segment-classic "$images" "${segmenting[@]}" |
        tool track-viterbi "${settings[@]}" ${seeds[@]+"${seeds[@]}"} |
        if [[ $pipeline == seeded ]]; then cat; else graph; fi
}

tracked | tool filter-tracks --foi "$border" ${seeds[@]+"${seeds[@]}"} --force -o "${images}_RES${configuration:+-$configuration}"
