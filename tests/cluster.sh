#!/usr/bin/env bash
# Run the examples on a Slurm of one node. Needs root, and Debian's slurm-wlm, munge and iproute2.
# The daemons live in a network namespace of their own, so nothing else can reach them.
set -euo pipefail
[[ ${1:-} == inside ]] || exec unshare --net bash "$0" inside
examples=$(cd "$(dirname "$0")/../examples" && pwd)
work=$(mktemp -d) daemons=()
trap 'kill "${daemons[@]}"; wait; rm -rf "$work"' EXIT
cd "$work"
chmod 755 .
mkdir state spool
ip link set lo up
ip address add 127.0.0.2/8 dev lo # slurmctld wants an address besides 127.0.0.1
node=$(hostname -s)
export SLURM_CONF=$work/slurm.conf
printf '%s\n' ClusterName=cellpipe "SlurmctldHost=$node(127.0.0.1)" SlurmUser=root "AuthInfo=socket=$work/munge.socket" \
    "StateSaveLocation=$work/state" "SlurmdSpoolDir=$work/spool" "SlurmctldPidFile=$work/ctld.pid" \
    "SlurmdPidFile=$work/d.pid" ProctrackType=proctrack/linuxproc TaskPlugin=task/none MpiDefault=none \
    SelectType=select/cons_tres SelectTypeParameters=CR_CPU SchedulerParameters=batch_sched_delay=0,sched_interval=1 \
    "NodeName=$node NodeAddr=127.0.0.1 CPUs=$(nproc) RealMemory=8000" "PartitionName=all Nodes=ALL Default=YES" >slurm.conf

start() { "$@" >"$1.log" 2>&1 & daemons+=($!); }
soon() { for _ in $(seq 600); do "$@" && return; sleep 0.5; done; echo "never true: $*" >&2; exit 1; }
idle() { [[ $(sinfo -ho %t 2>/dev/null) == idle ]]; }
mungekey --create --keyfile munge.key
start munged -F --key-file "$work/munge.key" --socket "$work/munge.socket" --pid-file "$work/munge.pid" --seed-file "$work/seed"
soon test -S munge.socket
start slurmctld -D
start slurmd -D
soon idle

echo "An array over sequences"
for seed in 1 2; do simulate-cells -o "set$seed" --seed $seed --frames 10 --cells 12; done
sbatch --wait --array=0-1 "$examples/array.sbatch" set1/01 set2/01
evaluate set?/01_RES --metrics TRA | grep '^mean,0\.9'

echo "A plate with an empty well"
python - <<'PLATE'
import cellpipe, tifffile

with tifffile.TiffWriter("plate.ome.tif") as file:
    for well, cells in {"A1": 12, "A2": 0, "A3": 8}.items():
        images = cellpipe.simulate_cells(frames=6, cells=cells).images()
        file.write(images, metadata={"axes": "TYX", "Name": well})
PLATE
"$examples/plate.sh" plate.ome.tif plate
soon test -f plate/quality.csv
[[ $(cut -d, -f2,3 plate/quality.csv | xargs) == "series,status A1,ok A2,empty A3,ok" ]]
soon idle

echo "A training that is stopped and goes on; without a GPU here"
sed 's/--gpus=1 .*32G//' "$examples/train.sbatch" >train.sbatch
job=$(sbatch --parsable train.sbatch set1 -o cells.pt --steps 120 --crop 32 --batch 2)
soon test -f cells.pt.resume
scancel --batch --signal=TERM "$job"
soon idle
grep "stopped at step" "slurm-$job.out"
test ! -e cells.pt
sbatch --wait train.sbatch set1 -o cells.pt --steps 120 --crop 32 --batch 2
test -f cells.pt -a ! -e cells.pt.resume

echo "Dask workers as Slurm jobs"
sed 's/{"dashboard_address"/{"host": "127.0.0.1", "dashboard_address"/' "$examples/jobqueue.py" >jobqueue.py
python jobqueue.py sweep-errors set1/01_GT --repeats 1 -o there
sweep-errors set1/01_GT --repeats 1 -o here
cmp here/ranks.csv there/ranks.csv
echo "The cluster examples pass."
