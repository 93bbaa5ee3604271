"""Whole-process time, peak memory and scores of the trackers, of evaluate, and of the peers that are installed.

Runs on the sequences in $CTC_DATA. Arguments select them by part of their name.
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


def headline(printed):
    """SEG / TRA / BC(1), from evaluate's JSON."""
    scores = json.loads(printed)
    return " / ".join("–" if scores[key] is None else f"{scores[key]:.3f}" for key in ("SEG", "TRA", "BC(1)"))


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


def bench(movie, folder, masks):
    truth, images = folder / "01_GT", ["--images", folder / "01"] if (folder / "01").is_dir() else []
    row(movie, "degrade", ["degrade", folder / masks, "--fraction", "0", "-o", "masks"], "masks")
    trackers = {
        "track-overlap": ["track-overlap"],
        "track-graph --costs paper": ["track-graph", "--costs", "paper", *images],
    }
    trackers |= {"track-graph --images": ["track-graph", *images]} if images else {}
    for name, command in (trackers | {name: [name] for name in ("track-viterbi", "track-graph")}).items():
        row(movie, name, [*command, "masks", "-o", "result"], "result", truth)
    for peer in filter(find_spec, ["laptrack", "byotrack"]):
        row(movie, peer, [*PEERS, peer, "masks", "peer"], "peer", truth)
    row(movie, "evaluate", ["evaluate", "result", "--truth", truth])
    if find_spec("ctc_metrics") and (truth / "SEG").is_dir():
        row(
            movie,
            "py-ctcmetrics",
            ["ctc_evaluate", "--res", "result", "--gt", truth, "--csv-file", "theirs.csv"],
            "theirs.csv",
        )
        print(f"| {movie} | largest difference from py-ctcmetrics: {disagreement(truth):.1e} |" + " |" * 6)
    if find_spec("traccuracy"):
        row(movie, "traccuracy", [*PEERS, "traccuracy", "result", truth])


def main():
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    data = Path(os.environ.get("CTC_DATA") or sys.exit("set $CTC_DATA, or run scale.py on simulated movies")).resolve()
    print("| Movie | Command | Seconds | CPU seconds | MB | TRA | AOGM | BC(1) |\n" + "| --- " * 8 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for movie, masks in REAL.items():
            if (data / movie).is_dir() and any(part in movie for part in sys.argv[1:] or [""]):
                bench(movie, data / movie, masks)


if __name__ == "__main__":
    main()
