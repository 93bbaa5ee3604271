"""The checks of `scale.py --long [CELLS FRAMES] [CHECK...]`, on a simulated movie with 5 % of its masks damaged.

cap          track and score the movie on 2 workers; under a real cap if $CAP is a prefix that sets one, such as
             "systemd-run --user --scope -p MemoryMax=4G -p MemorySwapMax=0"
memory       the movie's first fifth beside all of it
accuracy     at most `WHOLE_OBJECTS` of it, in stretches and whole
same         the files from one worker, two, a job that is killed and resumes, and a cluster that loses a worker
speed        beside the command in $RELEASE, another release's track-graph; and beside laptrack on $CTC_DATA
projection   the serial and the parallel seconds, and what follows from them for `NODES` nodes
"""

import json
import math
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, suppress
from pathlib import Path
from unittest.mock import patch

from bench import PEERS, REAL, measure

CELLS = 5000
FRAMES = 2000
PIXELS_A_CELL = 288
WHOLE_OBJECTS = 1_200_000  # about 4 GB, solved whole
NODES = 100
LOOK_EVERY = 0.1  # seconds
TRACK_WHOLE = """
from cellpipe.link.graph.stretches import plan
from cellpipe_tools.track_graph import main
plan.STRETCH_OBJECTS = 1e18
main()
"""


def shell(line):
    subprocess.run(["bash", "-o", "pipefail", "-c", line], check=True)


def first_frames(count):
    """The names of the masks and the truth of the movie's first frames."""
    names = f"masks{count}.zarr", f"truth{count}.zarr"
    for whole, part in zip(("masks.zarr", "truth.zarr"), names):
        if not Path(part).exists():
            shell(f"filter-tracks {whole} --frames 0:{count - 1} -o {part} --quiet")
    return names


def footprint(line):
    """Seconds, and the peak megabytes of all the command's processes together."""
    import psutil

    began = time.perf_counter()
    process = psutil.Popen(shlex.split(line), stdout=subprocess.DEVNULL)
    peak = 0
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_full_info().pss for member in family))
        time.sleep(5 * LOOK_EVERY)
    if process.returncode:
        sys.exit(f"{line} failed")
    return time.perf_counter() - began, peak / 2**20


def cap(cells, frames):
    for line in ("track-graph masks.zarr -o capped.zarr", "evaluate capped.zarr --truth truth.zarr"):
        seconds, megabytes = footprint(f"{os.environ.get('CAP', '')} {line} --workers 2")
        print(f"| cap {os.environ.get('CAP', 'not set')} | {line} | {seconds:.0f} s, {megabytes:.0f} MB |")


def memory(cells, frames):
    peaks = []
    for masks in (first_frames(frames // 5)[0], "masks.zarr"):
        _, _, megabytes = measure(["track-graph", masks, "-o", "out.zarr", "--force", "--workers", "1"])
        peaks.append(megabytes)
    print(
        f"| memory | {frames // 5} and {frames} frames | {peaks[0]:.0f}, {peaks[1]:.0f} MB: {peaks[1] / peaks[0]:.2f} |"
    )


def accuracy(cells, frames):
    masks, truth = first_frames(min(frames, WHOLE_OBJECTS // cells))
    errors = []
    for command in ([sys.executable, "-c", TRACK_WHOLE], ["track-graph"]):
        measure([*command, masks, "-o", "out.zarr", "--force"])
        scores = json.loads(subprocess.check_output(["evaluate", "out.zarr", "--truth", truth, "--json"]))
        errors.append(scores["AOGM"])
    print(f"| AOGM | whole, in stretches | {errors[0]:g}, {errors[1]:g}: {errors[1] / errors[0] - 1:+.2%} |")


def started(name, *options):
    """A running job that has finished its first stretch."""
    job = subprocess.Popen(["track-graph", "masks.zarr", "-o", name, *options])
    while job.poll() is None and not list(Path().glob(f".{name}.stretches/*")):
        time.sleep(LOOK_EVERY)
    if job.poll() is not None:
        sys.exit("the movie is a single stretch, or the job failed")
    time.sleep(10 * LOOK_EVERY)
    return job


def same(cells, frames):
    from distributed import Client, LocalCluster

    shell("track-graph masks.zarr -o one --workers 1")
    shell("cat masks.tar | track-graph --workers 2 | convert-tracks -o two")
    killed = started("resumed", "--workers", "1")
    killed.kill()
    killed.wait()
    shell("track-graph masks.zarr -o resumed")
    place = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **place) as cluster, Client(cluster) as client:
        process_of = client.run(os.getpid)
        job = started("cluster", "--scheduler", cluster.scheduler_address)
        busy = max(client.processing().items(), key=lambda worker: len(worker[1]))
        os.kill(process_of[busy[0]], signal.SIGKILL)
        print(f"killed a worker with {len(busy[1])} tasks; the job's exit status is {job.wait()}")
    files = [*Path("one").glob("*.tif"), Path("one/res_track.txt")]
    for other in ("two", "resumed", "cluster"):
        equal = sum(path.read_bytes() == Path(other, path.name).read_bytes() for path in files)
        print(f"| same | one worker and {other} | {equal} of {len(files)} files |")


def side_by_side(movie, commands):
    for name, command in commands.items():
        shell("rm -rf out out.zarr")
        seconds, busy, megabytes = measure(command)
        print(f"| speed | {movie}, {name} | {seconds:.1f} s, {busy:.1f} CPU s, {megabytes:.0f} MB |", flush=True)


def speed(cells, frames):
    masks, _ = first_frames(min(frames, WHOLE_OBJECTS // cells))
    programs = {"track-graph": "track-graph", "release": os.environ.get("RELEASE")}
    commands = {name: [*shlex.split(line), masks, "-o", "out.zarr"] for name, line in programs.items() if line}
    side_by_side(f"{cells} cells", commands)
    for name in ("Fluo-N2DL-HeLa", "PhC-C2DL-PSC"):
        if (folder := Path(os.environ.get("CTC_DATA", "none"), name, REAL[name])).is_dir():
            ours = ["track-graph", folder, "-o", "out"]
            side_by_side(name, {"track-graph": ours, "laptrack": [*PEERS, "laptrack", folder, "out"]})


def projection(cells, frames):
    import cellpipe
    from cellpipe.link.graph import track_graph
    from cellpipe.link.graph.stretches.linker import Task

    seconds = []
    piece = Task.piece

    def timed_piece(task):
        began = time.process_time()
        done = piece(task)
        seconds.append(time.process_time() - began)
        return done

    began = time.process_time()
    with patch.object(Task, "piece", timed_piece):
        cellpipe.write(track_graph(cellpipe.read("masks.zarr")), "out.zarr", force=True)
    serial = time.process_time() - began - sum(seconds)
    spread = serial + max(seconds) * math.ceil(len(seconds) / NODES)
    print(f"| CPU s | read, sample, join, write: {serial:.1f} | {len(seconds)} stretches: {sum(seconds):.1f} |")
    print(f"| projected, not measured | {NODES} nodes, a stretch on each, no time for transfers | {spread:.1f} s |")


CHECKS = {check.__name__: check for check in (cap, memory, accuracy, same, speed, projection)}


def main(arguments):
    cells, frames = [int(word) for word in arguments if word.isdigit()] or (CELLS, FRAMES)
    checks = [CHECKS[word] for word in arguments if not word.isdigit()] or CHECKS.values()
    side = round(math.sqrt(cells * PIXELS_A_CELL))
    if "CTC_DATA" in os.environ:
        os.environ["CTC_DATA"] = os.path.abspath(os.environ["CTC_DATA"])
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        world = f"--shape {side},{side} --frames {frames} --cells {cells} --radius 6 --cycle {max(2000, 10 * frames)}"
        shell(f"simulate-cells {world} -o truth.zarr")
        shell("degrade truth.zarr --fraction 0.05 > masks.tar && convert-tracks masks.tar -o masks.zarr")
        for check in checks:
            check(cells, frames)
            sys.stdout.flush()
