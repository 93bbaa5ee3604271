"""Accuracy and speed of segment-cells, with no options.

    cells.py [PART...] [--model=FILE]    any of: movies nuclei kinds sizes empty noise volumes fine-tuning cellpose

Real data is in $CTC_DATA. Simulated images come from seeds that the training does not use.
"""

import json
import shlex
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import tifffile

sys.path.append(str(Path(__file__).parents[1] / "recipes"))

import cellpipe
from cellpipe.model import Grid, Sequence
from cellpipe.model.runs import overlaps
from cellpipe.segment.cells import CellSegmenter
from cellpipe.segment.cells.model import load_model
from cellpipe.simulate import Simulation, simulate
from cellpipe.synthetic.images import KINDS, Dice, photographed, random_picture
from open_images import DATA, nuclei, pairs

MODEL = next((Path(word.partition("=")[2]) for word in sys.argv if word.startswith("--model=")), None)
MODEL_OPTION = f"--model {shlex.quote(str(MODEL))}" if MODEL else ""
NETWORK = load_model(MODEL)
FIELDS = {"Fluo-N2DL-HeLa": 25, "Fluo-N2DH-SIM+": 0, "Fluo-C2DL-MSC": 50, "DIC-C2DH-HeLa": 50, "PhC-C2DL-PSC": 25}
UNSEEN = 7  # a further part of the seed, which no training picture has


def shell(line):
    began = time.perf_counter()
    done = subprocess.run(["bash", "-eo", "pipefail", "-c", line], check=True, stdout=subprocess.PIPE, text=True)
    return done.stdout, time.perf_counter() - began


def tracked_scores(name, masks, truth):
    track = f"track-graph {masks} --images '{DATA / name}/01' --quiet | filter-tracks --foi {FIELDS[name]} --quiet"
    scores = json.loads(shell(f"{track} | evaluate --truth '{truth}' --json --quiet")[0])
    return " / ".join("–" if scores[each] is None else f"{scores[each]:.3f}" for each in ("SEG", "TRA", "BC(1)"))


def movies():
    print("| Sequence 01 of | SEG / TRA / BC(1) | Seconds a frame |")
    for name in FIELDS:
        with tempfile.TemporaryDirectory() as scratch:
            seconds = shell(f"segment-cells '{DATA / name}/01' {MODEL_OPTION} -o {scratch}/masks.zarr")[1]
            frames = len(list((DATA / name / "01").iterdir()))
            scores = tracked_scores(name, f"{scratch}/masks.zarr", DATA / name / "01_GT")
            print(f"| {name} | {scores} | {seconds / frames:.2f} |", flush=True)


def segmented(image):
    """What was learnt about one image or volume, and its masks."""
    segmenter = CellSegmenter.of(NETWORK, lambda t: image, Grid(image.shape, range(1)))
    return segmenter, next(segmenter.frames(lambda t: image)).objects


def matches(found, labels):
    """The pairs with an IoU above a half, the masks and the true cells."""
    truth = Sequence.from_array(labels[None], check=False).objects
    mask, cell, shared = overlaps(found.runs, truth.runs)
    return np.array([np.sum(shared > 0.5 * (found.area[mask] + truth.area[cell] - shared)), len(found), len(truth)])


def f1(counts):
    return 2 * counts[0] / max(counts[1] + counts[2], 1)


def held_out_nuclei():
    counts = [matches(segmented(image)[1], labels) for image, labels in nuclei()[1]]
    each = np.mean([f1(row) for row in counts])
    print(f"dsb2018, {len(counts)} images: F1 {f1(sum(counts)):.3f} over all nuclei, {each:.3f} for the mean image")


def picture(number, kind, side=256, diameter=None):
    dice = Dice(number, UNSEEN, UNSEEN)
    drawn = random_picture(dice, side, kind, diameter)
    return photographed(dice, drawn)[0], drawn


def kinds():
    for kind in [kind for kind in KINDS if kind != "empty" and "3D" not in kind]:
        pictures = (picture(number, kind) for number in range(20))
        counts = sum(matches(segmented(image)[1], drawn.labels) for image, drawn in pictures)
        print(f"simulated {kind}: F1 {f1(counts):.2f}", flush=True)


def sizes():
    for diameter in (6, 12, 50, 100, 200):
        forms = ("nuclei", "sheet", "round", "spindle")
        pictures = [picture(number, forms[number % 4], max(128, 4 * diameter), diameter) for number in range(8)]
        found = [segmented(image)[0].scale(0).diameter / drawn.diameter for image, drawn in pictures]
        print(f"cells of {diameter} pixels: found size over true size {np.round(sorted(found), 2)}", flush=True)


def empty():
    counts = [len(segmented(picture(number, "empty")[0])[1]) for number in range(40)]
    print(f"fields with debris, haze and noise but no cell: {np.count_nonzero(counts)} of 40 have objects, {counts}")


def noise():
    """Whether the neighbouring frames help, on a simulated movie under ever more noise."""
    movie = simulate(Simulation(shape=(256, 256), frames=8, cells=25, seed=11))
    clean = movie.images().astype(np.float32)
    contrast = np.median(clean[movie.truth.to_array() > 0]) - np.median(clean)
    for level in (0.5, 1, 2):
        images = clean + level * contrast * np.random.default_rng(0).standard_normal(clean.shape, np.float32)
        segmenter = CellSegmenter.of(NETWORK, images.__getitem__, movie.truth.grid)
        for noisy in (False, True):
            masks = Sequence.joined(movie.truth.grid, replace(segmenter, noisy=noisy).frames(images.__getitem__))
            scores = cellpipe.evaluate(masks, movie.truth, ["SEG", "DET"])
            print(f"noise of {level} times the contrast, neighbours {noisy}: {scores}", flush=True)


def volumes():
    for image, labels in pairs("qcanet"):
        found = segmented(image)[1]
        truth = Sequence.from_array(labels[None]).objects
        centres = found.at(np.ravel_multi_index(tuple(truth.centroid.round().astype(int).T), image.shape))
        alone = [mask for mask in centres if mask >= 0 and np.sum(centres == mask) == 1]
        print(f"qcanet: {len(alone)} of {len(truth)} centres have a mask of their own; {len(found)} masks; ", end="")
        print(f"{matches(found, labels)[0]} with an IoU above a half")
    for seed in (1, 2):
        movie = simulate(Simulation(shape=(16, 128, 128), spacing=(5, 1, 1), cells=30, frames=25, seed=seed))
        images = movie.images()
        masks = cellpipe.segment_cells(images, axes="TZYX", spacing=(5, 1, 1), model=MODEL)
        print("simulated 3D:", cellpipe.evaluate(cellpipe.track(masks, images), movie.truth, ["SEG", "TRA"]))


def fine_tuning(name="DIC-C2DH-HeLa", taught=(20, 60)):
    """Learn from the silver outlines of two frames that have no gold ones, so that SEG is of other frames."""
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "labels").mkdir()
        for t in taught:
            assert not (DATA / name / f"01_GT/SEG/man_seg{t:03}.tif").exists()
            labels = tifffile.imread(DATA / name / f"01_ST/SEG/man_seg{t:03}.tif")
            tifffile.imwrite(f"{scratch}/labels/mask{t:03}.tif", labels)
        images = f"'{DATA / name}/01'"
        seconds = shell(f"train-cells {scratch}/labels --images {images} {MODEL_OPTION} -o {scratch}/mine.onnx")[1]
        shell(f"segment-cells {images} --model {scratch}/mine.onnx -o {scratch}/masks.zarr")
        print(f"{name} after {seconds:.0f} s: {tracked_scores(name, f'{scratch}/masks.zarr', DATA / name / '01_GT')}")


def cellpose():
    """Cellpose 3's network alone, untrained, on a frame of HeLa at its diameter of 30 pixels, in its own tiles."""
    import torch
    from cellpose.core import run_net
    from cellpose.resnet_torch import CPnet
    from torch.utils import mkldnn

    network = CPnet([2, 32, 64, 128, 256], 3, 3, mkldnn=True).eval()
    network = mkldnn.to_mkldnn(network)
    frame = np.zeros((1, 700, 1100, 2), np.float32)
    for _ in range(2):  # the first run warms up
        began = time.perf_counter()
        run_net(network, frame, rsz=30 / 25)
        seconds = time.perf_counter() - began
        print(f"Cellpose 3's network: {seconds:.2f} s a frame on {torch.get_num_threads()} threads", flush=True)


PARTS = {part.__name__.replace("_", "-"): part for part in (movies, kinds, sizes, empty, noise, volumes, fine_tuning)}
PARTS |= {"nuclei": held_out_nuclei, "cellpose": cellpose}

if __name__ == "__main__":
    for part in [word for word in sys.argv[1:] if not word.startswith("--")] or PARTS:
        PARTS[part]()
