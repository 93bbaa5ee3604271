"""Whole-process time, peak memory and scores of each command, and of the peers that are installed.

Runs on simulated movies, and on the sequences in $CTC_DATA if it is set. Arguments select movies by part of their name.
"""

import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

PEERS = [sys.executable, Path(__file__).resolve().with_name("peers.py")]
REPEATS = 3  # of commands under 10 seconds; the fastest counts
SIMULATED = {
    "tiny": "--shape 64,64 --frames 6 --cells 3",
    "2D, 100 cells": "--shape 512,512 --frames 60 --cells 100",
    "3D, 200 cells": "--shape 24,256,256 --spacing 5,1,1 --frames 30 --cells 200",
    "2D, 10,000 cells": "--shape 2500,2500 --frames 30 --cells 10000 --cycle 120",
}
REAL = {
    "Fluo-N2DH-SIM+": "01_GT/TRA",
    "Fluo-N2DL-HeLa": "01_ST/SEG",
    "PhC-C2DL-PSC": "01_ST/SEG",
    "DIC-C2DH-HeLa": "01_ST/SEG",
    "cell-migration": "01_GT/TRA",
}


def measure(command):
    """Seconds on the clock and on the processors, and peak megabytes."""
    began = time.perf_counter()
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            log.seek(0)
            sys.exit(f"{command} failed:\n{log.read().decode()}")
    return time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def row(movie, name, command, output=None, truth=None):
    runs = []
    while not runs or (len(runs) < REPEATS and runs[0][0] < 10):
        if output:
            subprocess.run(["rm", "-rf", output], check=True)
        runs.append(measure(command))
    shown = ["", "", ""]
    if truth:
        scores = json.loads(subprocess.check_output(["evaluate", output, "--truth", truth, "--json"]))
        shown = [f"{scores['TRA']:.4f}", f"{scores['AOGM']:g}", f"{scores['BC(1)'] or 0:.3f}"]
    print("| {} | {} | {:.2f} | {:.2f} | {:.0f} | {} | {} | {} |".format(movie, name, *min(runs), *shown), flush=True)


def disagreement(truth):
    ours = json.loads(subprocess.check_output(["evaluate", "result", "--truth", truth, "--json"]))
    (theirs,) = csv.DictReader(Path("theirs.csv").read_text().splitlines(), delimiter=";")
    return max(abs(ours[name] - float(theirs[name])) for name in ours if theirs.get(name, "None") != "None")


def bench(movie, folder, masks, fraction, peers):
    truth, images = folder / "01_GT", ["--images", folder / "01"] if (folder / "01").is_dir() else []
    row(movie, "degrade", ["degrade", folder / masks, "--fraction", fraction, "-o", "masks"], "masks")
    trackers = {
        "track-overlap": ["track-overlap"],
        "track-graph --costs paper": ["track-graph", "--costs", "paper", *images],
    }
    trackers |= {"track-graph --images": ["track-graph", *images]} if images else {}
    for name, command in (trackers | {"track-graph": ["track-graph"]}).items():
        row(movie, name, [*command, "masks", "-o", "result"], "result", truth)
    for peer in filter(find_spec, ["laptrack", "byotrack"] * peers):
        row(movie, peer, [*PEERS, peer, "masks", "peer"], "peer", truth)
    row(movie, "evaluate", ["evaluate", "result", "--truth", truth])
    if peers and find_spec("ctc_metrics") and (truth / "SEG").is_dir():
        row(
            movie,
            "py-ctcmetrics",
            ["ctc_evaluate", "--res", "result", "--gt", truth, "--csv-file", "theirs.csv"],
            "theirs.csv",
        )
        print(f"| {movie} | largest difference from py-ctcmetrics: {disagreement(truth):.1e} |" + " |" * 6)
    if peers and find_spec("traccuracy"):
        row(movie, "traccuracy", [*PEERS, "traccuracy", "result", truth])
    row(movie, "check-tracks", ["check-tracks", "result"])
    row(movie, "filter-tracks", ["filter-tracks", "result", "--foi", "10", "-o", "filtered"], "filtered")
    row(movie, "convert-tracks", ["convert-tracks", "result", "-o", "result.zarr"], "result.zarr")


def main():
    def wanted(movie):
        return any(part in movie for part in sys.argv[1:] or [""])

    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    data = Path(os.environ["CTC_DATA"]).resolve() if os.environ.get("CTC_DATA") else None
    print("| Movie | Command | Seconds | CPU seconds | MB | TRA | AOGM | BC(1) |\n" + "| --- " * 8 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for movie in filter(wanted, SIMULATED):
            row(movie, "simulate-cells", ["simulate-cells", *SIMULATED[movie].split(), "-o", "sim"], "sim")
            bench(movie, Path("sim"), "01_GT/TRA", "0.05", peers=False)
        for movie in filter(wanted, REAL):
            if data and (data / movie).is_dir():
                bench(movie, data / movie, REAL[movie], "0", peers=True)


if __name__ == "__main__":
    main()
