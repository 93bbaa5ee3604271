"""Accuracy of track-graph on each data set in $CTC_DATA, with a cost model fitted on the other ones.

    held_out.py [MODELS]    MODELS is a folder that keeps the fitted models between runs

Masks in a folder 01_DAMAGED beside 01_GT get a row of their own.
"""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from bench import REAL
from cellpipe.base.parallel import allotted_cores
from cellpipe.io import frames_for, open_images, open_source, read_sequence
from cellpipe.link.graph import CostModel, Settings, track_graph
from cellpipe.measure.filter import some_frames
from cellpipe.metrics import Evaluation
from cellpipe.model import Truth
from cellpipe.simulate import Simulation, simulate
from cellpipe.synthetic.degrade import degrade

DATA = Path(os.environ["CTC_DATA"])
SETS = [name for name in REAL if (DATA / name).is_dir()]


def fit_without(name, folder):
    if not (path := folder / f"without-{name}.npz").exists():
        others = [DATA / other / "01_GT" for other in SETS if other != name]
        subprocess.run(["fit-costs", *others, "-o", path, "--workers", "1", "--quiet"], check=True)
    return CostModel.from_bytes(path.read_bytes())


def accuracy(name, masks, truth, model, image):
    """A link is wrong if both its ends match true objects one to one, and the truth does not link those."""
    judged, lit = (Evaluation(track_graph(masks, costs=model, image=i), Truth(truth, None)) for i in (None, image))
    lineage, wrong = judged.result.lineage, judged.errors["ED"]
    confidence = lineage.columns["confidence"]
    doubtful = np.argsort(confidence, kind="stable")[: round(0.02 * np.count_nonzero(lineage.parent >= 0))]
    cells = ["{AOGM:g} / {BC(1):.3f}".format_map(each.scores()) for each in (judged, lit)]
    found = f"{np.isin(wrong, doubtful).sum()} of {len(wrong)}"
    print(
        f"| {name} | {cells[0]} | {cells[1] if image else ''} | {found} | {np.nansum(1 - confidence):.0f} |", flush=True
    )


def harm(name, truth, model):
    cells = []
    for stride in (1, 2, 5):
        thinned = some_frames(truth, stride=stride)
        repaired, kept = (
            Evaluation(track_graph(thinned, settings, model), Truth(thinned, None)).scores()
            for settings in (Settings(), Settings(untangle=False, fill=False))
        )
        rise = 100 * (repaired["AOGM"] - kept["AOGM"]) / kept["AOGM_0"]
        cells.append(f"{kept['AOGM']:g} → {repaired['AOGM']:g} ({rise:+.3f} %)")
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main(folder):
    with ThreadPoolExecutor(allotted_cores()) as pool:
        models = dict(zip(SETS, pool.map(lambda name: fit_without(name, folder), SETS)))
    truths = {name: read_sequence(DATA / name / "01_GT/TRA") for name in SETS}
    print("| Masks | AOGM / BC(1) | With images | Wrong links among the 2 % least confident | Expected wrong |")
    for name, truth in truths.items():
        image = frames_for(open_images(DATA / name / "01"), truth.grid) if (DATA / name / "01").is_dir() else None
        for part in (REAL[name], "01_DAMAGED"):
            if (DATA / name / part).is_dir():
                accuracy(f"{name}/{part}", open_source(DATA / name / part).masks(1), truth, models[name], image)
    print("\n| True masks: AOGM with --keep-masks → with repair | Every frame | Every 2nd | Every 5th |")
    for name in SETS:
        if REAL[name] == "01_GT/TRA":
            harm(name, truths[name], models[name])
    print("\n| Simulated, 10 % mixed errors | TRA for seeds 1, 2, 3 |")
    volume = {"shape": (20, 256, 256), "spacing": (5, 1, 1), "cells": 100}
    for name, options in {
        "3D, 5:1 voxels": volume,
        **{k: {"kind": k, "cells": 80} for k in ("tissue", "rods")},
    }.items():
        movies = [simulate(Simulation(seed=seed, **options)).truth for seed in (1, 2, 3)]
        judged = [Evaluation(track_graph(degrade(m, "mixed", 0.1, 1)[0]), Truth(m, None)) for m in movies]
        print(f"| {name} | {', '.join('{TRA:.4f}'.format_map(each.scores(['TRA'])) for each in judged)} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else scratch))
