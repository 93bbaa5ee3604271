"""The networks' speed and accuracy, on a GPU if there is one.

    networks.py [STEPS] [OPTION...]    STEPS of each training, and options such as --compile for all commands

Each network learns from the first 70 % of a sequence in $CTC_DATA and is scored on the rest; on simulated movies it
learns from one and is scored on another. Times include reading and writing, but not the start-up.
"""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

import torch

from bench import headline
from cellpipe.base.cores import allotted_cores
from cellpipe.fit.annotation import annotated
from cellpipe.model import Outlines
from cellpipe.nets.device import choose_device
from cellpipe.nets.embedtrack import EmbedTrack
from cellpipe.nets.spec import Spec
from cellpipe.nets.training import Plan, Training
from cellpipe.simulate import Simulation, simulate

DATA = Path(os.environ.get("CTC_DATA", "none")).resolve()
REAL = {"Fluo-N2DH-SIM+": 0, "Fluo-N2DL-HeLa": 25, "DIC-C2DH-HeLa": 50}  # with their fields of interest
SIMULATED = {"2D": "--shape 256,256", "3D": "--shape 16,128,128 --spacing 5,1,1 --cells 30 --frames 25"}
STEPS = [f"--steps={word}" for word in sys.argv[1:] if word.isdecimal()]
OPTIONS = shlex.join(word for word in sys.argv[1:] if not word.isdecimal())


def shell(line):
    began = time.perf_counter()
    output = subprocess.run(["bash", "-eo", "pipefail", "-c", line], check=True, stdout=subprocess.PIPE).stdout
    return output, time.perf_counter() - began


def step_time(cells):
    """Of EmbedTrack on 16 pairs of 256², with the drawing of the crops."""
    device = choose_device("auto", allotted_cores())
    movie = simulate(Simulation(shape=(700, 700), frames=12, cells=cells))
    movies = [annotated(movie.image, movie.truth, [Outlines.whole(movie.truth)])]
    network = EmbedTrack(Spec.of(movies, gpu=True, crop=256, shrink=1)).placed(device)
    if "--compile" in OPTIONS:
        network.compile_layers()
    steps = 48 if device.type == "cuda" else 4
    training = Training(network, movies, Plan(steps=999, batch=16), allotted_cores())
    times = [time.perf_counter() for _ in islice(training.run(), steps + 1)]
    return (times[-1] - times[steps // 2]) / (steps - steps // 2)


def split(name):
    """The training's arguments. The last 30 % of the sequence become test/01 and test/01_GT."""
    folder = DATA / name
    cut = round(0.7 * len(list((folder / "01").glob("*.tif"))))
    for part in ("01", "01_GT/SEG"):
        Path("test", part).mkdir(parents=True)
        for file in (file for file in (folder / part).glob("*.tif") if int(file.stem[-3:]) >= cut):
            Path("test", part, file.name).symlink_to(file)
    shell(f"filter-tracks '{folder}/01_GT/TRA' --frames {cut}: --quiet -o test/01_GT/TRA")
    return f"'{folder}/01' --frames :{cut - 1}"


def judge(name, data, margin):
    frames = sorted(Path("test/01").iterdir())
    Path("short").mkdir()
    for file in frames[:2]:
        Path("short", file.name).symlink_to(file.resolve())
    for method in ("embedtrack", "distance"):
        training = shell(f"{method}-train {data} {' '.join(STEPS)} {OPTIONS} --quiet -o {method}.pt")[1]
        predict = f"{method}-predict --model {method}.pt --foi {margin} {OPTIONS} --quiet --force -o masks.zarr"
        shell(f"{predict} short")  # fills the caches
        _, start_up = shell(f"{predict} short")
        _, whole = shell(f"{predict} test/01")
        row = [name, method, f"{training:.0f} s", f"{1000 * (whole - start_up) / (len(frames) - 2):.0f} ms"]
        for linker in ("convert-tracks", "track-graph"):
            row.append(headline(shell(f"{linker} masks.zarr --quiet | evaluate --truth test/01_GT --json")[0]))
        print("| " + " | ".join(row) + " |", flush=True)


def main():
    print(torch.cuda.get_device_name() if torch.cuda.is_available() else f"{allotted_cores()} CPU cores")
    for cells in (45, 350):
        print(f"EmbedTrack, {cells} cells a frame: {1000 * step_time(cells):.0f} ms a training step", flush=True)
    print("| Data | Network | Training | A frame | Alone | With track-graph |\n" + "| --- " * 6 + "|")
    for name in (*SIMULATED, *(name for name in REAL if (DATA / name).is_dir())):
        with tempfile.TemporaryDirectory() as scratch:
            os.chdir(scratch)
            if name in REAL:
                judge(name, split(name), margin=REAL[name])
                continue
            for seed, folder in enumerate(["train", "test"], 1):
                shell(f"simulate-cells {SIMULATED[name]} --quiet --seed {seed} -o {folder}")
            judge(name, "train", margin=0)


if __name__ == "__main__":
    main()
