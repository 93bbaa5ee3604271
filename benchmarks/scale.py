"""Seconds and peak megabytes of the commands, beside the floor: a bare script that reads and writes the same masks.

scale.py [MOVIE...] [-- COMMAND...]    both select by part of the name; real sequences come from $CTC_DATA
scale.py --long [CELLS FRAMES] [CHECK...]   long movies, by default 5,000 cells for 2,000 frames; see long_movies.py
"""

import os
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple

import long_movies
from bench import REAL, measure

RUNS = 3
SLOW = 2  # seconds
FLOOR = f"{sys.executable} {Path(__file__).resolve().with_name('floor.py')}"
SIMULATED = {
    "tiny": "--shape 64,64 --frames 6 --cells 3",
    "1,000 cells": "--shape 790,790 --frames 30 --cells 1000 --cycle 120",
    "10,000 cells": "--shape 2500,2500 --frames 30 --cells 10000 --cycle 120",
    "5,000 cells, short": "--shape 1200,1200 --frames 40 --cells 5000 --radius 6 --cycle 2000",
    "5,000 cells, long": "--shape 1200,1200 --frames 160 --cells 5000 --radius 6 --cycle 2000",
    "500 frames": "--shape 256,256 --frames 500 --cells 25",
    "5,000 frames": "--shape 256,256 --frames 5000 --cells 25",
    "tissue": "--shape 1000,1000 --frames 30 --cells 3000 --kind tissue --speed 0.15",
    "epithelium": "--shape 1000,1000 --frames 30 --cells 3000 --kind epithelium",
    "volume": "--shape 100,512,512 --spacing 2,1,1 --frames 10 --cells 2000",
    "embryo": "--shape 500,1024,1024 --frames 3 --cells 5000",
}
COMMANDS = {
    "floor": f"{FLOOR} masks -o out",
    "degrade": "degrade full --fraction 0.05 -o out",
    "convert-tracks": "convert-tracks result -o out",
    "filter-tracks": "filter-tracks result --foi 10 -o out",
    "track-overlap": "track-overlap masks -o out",
    "track-graph": "track-graph masks -o out",
    "track-graph, Zarr": "track-graph masks.zarr -o out.zarr",
    "track-graph, pipe": "track-graph < masks.tar",
    "track-graph --images": "track-graph masks --images images -o out",
    "track-viterbi": "track-viterbi masks -o out",
    "floor of evaluate": f"{FLOOR} result truth/TRA truth/SEG",
    "evaluate": "evaluate result --truth truth",
    "main pipeline": "degrade full --fraction 0.05 | track-graph | evaluate --truth truth",
    "check-tracks": "check-tracks result",
    "measure-tracks": "measure-tracks result --images images -o out.csv",
    "to CSV": "convert-tracks result -o out.csv",
    "to XML": "convert-tracks result -o out.xml",
    "report-tracks": "report-tracks result --images images -o out.html",
    "segment-classic": "segment-classic images -o out",
}


def timed(line):
    """The fastest of a few runs, or a single run of a slow command."""
    runs = []
    for _ in range(RUNS):
        subprocess.run("rm -rf out out.*", shell=True, check=True)
        runs.append(measure(["bash", "-o", "pipefail", "-c", line]))
        first_seconds, _, _ = runs[0]
        if first_seconds >= SLOW:
            break
    seconds, _, megabytes = min(runs)
    return f"{seconds:.2f} s, {megabytes:.0f} MB"


class Movie(NamedTuple):
    name: str
    making: str  # the command that makes the folder "set"
    masks: str  # within that folder
    damage: float  # the share of the masks to degrade
    own_commands: dict[str, str]


def movies():
    for name, options in SIMULATED.items():
        simulating = f"simulate-cells {options}"
        yield Movie(name, f"{simulating} -o set", "01_GT/TRA", 0.05, {"simulate-cells": f"{simulating} -o out.tar"})
    for name, masks in [*REAL.items(), ("PhC-C2DL-PSC", "01_OTHER_RES")]:
        folder = Path(os.environ.get("CTC_DATA", "none"), name).resolve()
        if (folder / masks).is_dir() and (folder / "01").is_dir():
            yield Movie(f"{name} {masks}", f"ln -s '{folder}' set", masks, 0, {})


def lay_out(movie):
    """Make the inputs that the commands name, in the current folder."""
    steps = [
        movie.making,
        "ln -s set/01 images",
        "ln -s set/01_GT truth",
        f"ln -s set/{movie.masks} full",
        f"degrade full --fraction {movie.damage} -o masks",
        "track-graph masks -o result",
        "convert-tracks masks -o masks.zarr",
        "convert-tracks masks -o masks.tar",
    ]
    measure(["bash", "-c", " && ".join(steps)])


def is_chosen(name, parts):
    return not parts or any(part in name for part in parts)


def main():
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    if sys.argv[1:2] == ["--long"]:
        long_movies.main(sys.argv[2:])
        return
    cut = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    movie_parts = sys.argv[1:cut]
    command_parts = sys.argv[cut + 1 :]
    for movie in [movie for movie in movies() if is_chosen(movie.name, movie_parts)]:
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            lay_out(movie)
            for command, line in (movie.own_commands | COMMANDS).items():
                if is_chosen(command, command_parts):
                    print(f"| {movie.name} | {command} | {timed(line)} |", flush=True)


if __name__ == "__main__":
    main()
