"""Seconds and peak megabytes of the commands, beside the floor: a bare script that reads and writes the same masks.

scale.py [MOVIE...] [-- COMMAND...]    both select by part of the name; real sequences come from $CTC_DATA
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from bench import REAL, measure

FLOOR = f"{sys.executable} {Path(__file__).resolve().with_name('floor.py')}"
SIMULATED = {
    "tiny": "--shape 64,64 --frames 6 --cells 3",
    "1,000 cells": "--shape 790,790 --frames 30 --cells 1000 --cycle 120",
    "10,000 cells": "--shape 2500,2500 --frames 30 --cells 10000 --cycle 120",
    "500 frames": "--shape 256,256 --frames 500 --cells 25",
    "5,000 frames": "--shape 256,256 --frames 5000 --cells 25",
    "tissue": "--shape 1000,1000 --frames 30 --cells 3000 --kind tissue --speed 0.15",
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
    "to CSV": "convert-tracks result -o out.csv",
    "to XML": "convert-tracks result -o out.xml",
    "report-tracks": "report-tracks result --images images -o out.html",
    "segment-classic": "segment-classic images -o out",
}


def timed(line):
    """The fastest of up to three runs."""
    runs = []
    while not runs or (len(runs) < 3 and runs[0][0] < 2):
        subprocess.run("rm -rf out out.*", shell=True, check=True)
        runs.append(measure(["bash", "-o", "pipefail", "-c", line]))
    return "{0:.2f} s, {2:.0f} MB".format(*min(runs))


def movies():
    """Each movie's name, the making of its folder, its masks, and the share of them to damage."""
    for name, options in SIMULATED.items():
        yield name, f"simulate-cells {options} -o set", "01_GT/TRA", 0.05
    for name, masks in [*REAL.items(), ("PhC-C2DL-PSC", "01_OTHER_RES")]:
        folder = Path(os.environ.get("CTC_DATA", "none"), name).resolve()
        if (folder / masks).is_dir() and (folder / "01").is_dir():
            yield f"{name} {masks}", f"ln -s '{folder}' set", masks, 0


def main():
    cut = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    parts, commands = sys.argv[1:cut] or [""], [c for c in COMMANDS if any(p in c for p in sys.argv[cut + 1 :] or [""])]
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    for name, making, masks, fraction in [movie for movie in movies() if any(part in movie[0] for part in parts)]:
        os.chdir(scratch := tempfile.mkdtemp())
        setting_up = (
            f"{making} && ln -s set/01 images && ln -s set/01_GT truth && ln -s set/{masks} full && "
            f"degrade full --fraction {fraction} -o masks && track-graph masks -o result && "
            "convert-tracks masks -o masks.zarr && convert-tracks masks -o masks.tar"
        )
        measure(["bash", "-c", setting_up])
        for command in commands:
            print(f"| {name} | {command} | {timed(COMMANDS[command])} |", flush=True)
        shutil.rmtree(scratch)


if __name__ == "__main__":
    main()
