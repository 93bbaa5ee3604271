#!/usr/bin/env bash
# Build the images and use them as a stranger would. Needs root, podman, runc, apptainer and, without $BASE, mmdebstrap
# and micromamba.
# WITH_GPU=1 adds the GPU image (6 GB), which then runs on the CPU.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
chmod 777 .
if [[ ! ${BASE:-} ]]; then
    # Debian 12 with conda-forge's build of our Python, so that no image has to be pulled.
    version=$(cat "$root/.python-version")
    BASE=localhost/cellpipe-base:$version
    if ! podman image exists "$BASE"; then
        micromamba create --quiet --yes --prefix "$work/python" --relocate-prefix /usr/local -c conda-forge "python=$version"
        mmdebstrap --variant=minbase --skip=output/dev --include=ca-certificates \
            --customize-hook="sync-in $work/python /usr/local" bookworm debian.tar
        podman import debian.tar "$BASE"
    fi
fi
# These settings need no more than the least that a sandboxed root has.
limits="--ulimit nofile=4096:4096 --ulimit nproc=4096:4096"
quickly="--mksquashfs-args '-comp zstd -Xcompression-level 1'"
build() {
    make -C "$root" "$@" ENGINE=podman BASE="$BASE" NAME=localhost/cellpipe-test SIFS="$work" SIF_FLAGS="$quickly" \
        BUILD_FLAGS="--isolation chroot --secret id=ca,src=/etc/ssl/certs/ca-certificates.crt ${BUILD_FLAGS:-}"
}
contained() {
    podman --runtime runc run --rm -i --network none --read-only --cap-drop all $limits --user 12345:12345 \
        --env HOME=/nonexistent --volume "$work:/data" --workdir /data "localhost/cellpipe-test:$1" "${@:2}"
}
stranger() { setpriv --reuid=65534 --regid=65534 --clear-groups env -i PATH="$PATH" HOME=/nonexistent "$@"; }

simulate-cells -o sim --frames 15
damage=(sim/01_GT/TRA --error mixed --fraction 0.1 --seed 1)
degrade "${damage[@]}" | track-graph | evaluate --truth sim/01_GT >outside.txt
build image-degrade image-track-graph image-evaluate sif-cpu

echo "Three containers"
contained degrade "${damage[@]}" | contained track-graph | contained evaluate --truth sim/01_GT | diff - outside.txt
contained cpu python -c "import importlib.util; assert not importlib.util.find_spec('torch')"
contained cpu bash -c 'segment-classic sim/01 | track-viterbi | report-tracks -o trees.png && ls /tmp/cellpipe-12345/*/*.nbi' >/dev/null

echo "The SIF, as root without privileges and as a user without a home"
APPTAINER_NO_PRIVS=1 bash "$root/examples/apptainer-pipe.sh" cpu.sif sim/01_GT | diff - outside.txt
unpacked() { stranger apptainer exec --unsquash --containall --no-home --bind "$work:/data" --pwd /data cpu.sif "$@"; }
unpacked degrade "${damage[@]}" | unpacked track-graph | unpacked evaluate --truth sim/01_GT | diff - outside.txt

echo "A submission in either image"
mkdir data && cp -r sim data/Fluo-N2DH-SIM+ && degrade "${damage[@]}" -o data/Fluo-N2DH-SIM+/01_ERR_SEG
APPTAINER_NO_PRIVS=1 ctc-package data --benchmark linking --image cpu.sif -o with-sif
CELLPIPE_IMAGE=localhost/cellpipe-test:cpu CELLPIPE_ENGINE="podman --runtime runc" CELLPIPE_FLAGS=$limits \
    ctc-package data --benchmark linking -o with-podman
diff -r with-{sif,podman}/Fluo-N2DH-SIM+/01_RES

echo "The definition file, built by a user"
podman save --quiet -o base.tar "$BASE" && chmod a+r base.tar
mkdir ca && cp /etc/ssl/certs/ca-certificates.crt ca/ca.crt
install -d -o 65534 own
stranger HOME="$work/own" make -C "$root" sif-track-graph ENGINE= BASE="$work/base.tar" SIFS="$work/own" \
    SIF_FLAGS="$quickly --bind $work/ca:/mnt --build-arg BOOTSTRAP=docker-archive"
degrade "${damage[@]}" | stranger apptainer run --unsquash --containall --no-home own/track-graph.sif |
    evaluate --truth sim/01_GT | diff - outside.txt

if [[ ${WITH_GPU:-} ]]; then
    echo "The GPU image"
    build image-gpu
    for method in embedtrack distance; do
        contained gpu $method-train sim --steps 3 --crop 32 -o $method.pt
        contained gpu $method-predict sim/01 --model $method.pt | check-tracks
    done
fi
echo "The containers pass."
