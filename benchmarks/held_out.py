"""Accuracy of track-graph on data sets that its cost model has never seen, beside the best other tracker.

    held_out.py [--costs MODEL] [NAME ...]    names select data sets by a part of theirs

The shipped model is fitted on simulations alone, so every data set in $CTC_DATA is held out. Those that are absent
are skipped. It prints four tables: masks, points, the harm that repair does to true masks, and the confidences.
"""

import argparse
import os
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cellpipe.io import frames_for, open_images, open_source, read_sequence
from cellpipe.link.graph import Settings, load_costs, track_graph
from cellpipe.link.overlap import track_overlap
from cellpipe.masks.edit import count_repairs
from cellpipe.metrics import Evaluation
from cellpipe.model import Objects, Sequence, Truth

DATA = Path(os.environ["CTC_DATA"])
STRIDES = (1, 2, 5)
DOUBTFUL_SHARE = 0.02  # of the links, which a person would check
MIDDLING = (0.8, 0.9)  # confidences whose calibration is reported


class Case(NamedTuple):
    """A data set, its masks if they are not the true ones, and the best result recorded for another tracker.

    Those results are from laptrack, ByoTrack, KIT-GE (3), track-viterbi and track-overlap; docs/benchmarks.md tells
    how they were run. Only track-overlap is run again here.
    """

    truth: str
    best_other: str
    masks: str = ""
    budding: bool = False

    @property
    def name(self):
        return self.masks or self.truth


MASKS = [
    Case("Fluo-N2DH-SIM+/01_GT", "5.5 / 0.98, track-overlap"),
    Case("Fluo-N2DH-SIM+/01_GT", "278 / 0.75, KIT-GE (3)", "Fluo-N2DH-SIM+/01_DAMAGED"),
    Case("Fluo-N2DL-HeLa/01_GT", "1336 / 0.87", "Fluo-N2DL-HeLa/01_ST/SEG"),
    Case("PhC-C2DL-PSC/01_GT", "2493 / 0.84, ByoTrack", "PhC-C2DL-PSC/01_ST/SEG"),
    Case("DIC-C2DH-HeLa/01_GT", "549 / 0.80, ByoTrack", "DIC-C2DH-HeLa/01_ST/SEG"),
    Case("cell-migration/01_GT", "96 / 0.78"),
    Case("epidermis/02_GT", "801.5 / 0.69, track-overlap"),
    Case("celegans-3dmms/01_GT", "246.5 / 0.75, track-viterbi and track-overlap"),
    Case("pycellin-ecoli/01_GT", "111.5 / 0.75, track-overlap"),
    Case("yeaz-colony/01_GT", "63.5, track-viterbi"),
    Case("scenes/rod-chains/01_GT", "40.5 / 0.96, track-overlap"),
    Case("scenes/budding-yeast/01_GT", "99 / 0.72, laptrack", budding=True),
    Case("scenes/regular-grid/01_GT", "124, laptrack"),
    Case("scenes/shear-flow/01_GT", "1972, track-overlap"),
]
POINTS = [
    Case("astec/02_points.csv", "128"),
    Case("astec/03_points.csv", "32"),
    Case("astec/04_points.csv", "31"),
    Case("astec/06_points.csv", "37"),
    Case("c2c12/01_points.csv", "72"),
]


@cache
def truth_of(name):
    path = DATA / name
    return read_sequence(path / "TRA" if path.is_dir() else path)


def unlabelled(sequence):
    """Objects are numbered by their place, so this tells a tracker nothing of the truth."""
    return Sequence(Objects(sequence.grid, sequence.objects.runs, sequence.objects.columns))


def judged(result, truth):
    return Evaluation(result, Truth(truth, None))


def headline(evaluation):
    scores = evaluation.scores(["AOGM", "BC(1)"])
    has_divisions = evaluation.truth.markers.lineage.divisions
    return f"{scores['AOGM']:g}" + (f" / {scores['BC(1)'] or 0:.3f}" if has_divisions else "")


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def confidence_cells(evaluation):
    """A link is wrong if both its ends match true objects one to one, and the truth does not link those."""
    lineage = evaluation.result.lineage
    wrong = evaluation.errors["ED"]
    confidence = lineage.columns["confidence"]
    doubtful = np.argsort(confidence, kind="stable")[: round(DOUBTFUL_SHARE * np.count_nonzero(lineage.parent >= 0))]
    middling = np.flatnonzero((confidence >= MIDDLING[0]) & (confidence < MIDDLING[1]))
    return (
        f"{np.isin(wrong, doubtful).sum()} of {len(wrong)}",
        f"{np.nansum(1 - confidence):.0f}",
        f"{np.isin(middling, wrong, invert=True).sum()} of {len(middling)}",
    )


def on_masks(case, costs):
    """Print the row of a set of masks, and return the cells about its confidences."""
    truth = truth_of(case.truth)
    masks = unlabelled(open_source(DATA / case.masks).masks(1) if case.masks else truth)
    settings = Settings(budding=case.budding)
    plain = judged(track_graph(masks, settings, costs), truth)
    with_images = ""
    if (folder := DATA / case.truth.removesuffix("_GT")).is_dir():
        image = frames_for(open_images(folder), truth.grid)
        with_images = headline(judged(track_graph(masks, settings, costs, image), truth))
    row(case.name, headline(plain), with_images, headline(judged(track_overlap(masks), truth)), case.best_other)
    return confidence_cells(plain)


def on_points(case, costs):
    """As `on_masks`."""
    truth = truth_of(case.truth)
    evaluation = judged(track_graph(unlabelled(truth), costs=costs), truth)
    errors = len(evaluation.errors["ED"]) + len(evaluation.errors["EA"])
    row(case.name, errors, headline(evaluation), case.best_other)
    return confidence_cells(evaluation)


def harm(case, stride, costs):
    whole = truth_of(case.truth)
    truth = whole.stretch(0, whole.grid.frames, stride)
    repaired = track_graph(unlabelled(truth), Settings(budding=case.budding), costs)
    kept = track_graph(unlabelled(truth), Settings(untangle=False, fill=False, budding=case.budding), costs)
    replaced = len(repaired.aside["replaced"]) if "replaced" in repaired.aside else 0
    changed = replaced + count_repairs(repaired.objects, truth.objects)["added"]
    before, after = (judged(result, truth).scores(["AOGM"])["AOGM"] for result in (kept, repaired))
    return f"{100 * changed / len(truth.objects):.2f} %, {before:g} → {after:g}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[""])
    parser.add_argument("--costs", default="learned")
    options = parser.parse_args()
    costs = load_costs(options.costs)

    def present(cases):
        return [case for case in cases if (DATA / case.name).exists() and any(n in case.name for n in options.names)]

    heading("Masks: AOGM / BC(1)", "track-graph", "With --images", "track-overlap", "Best other, as recorded")
    confidences = {case.name: on_masks(case, costs) for case in present(MASKS)}
    heading("Points", "Wrong plus missing links", "AOGM / BC(1)", "laptrack's links, as recorded")
    confidences |= {case.name: on_points(case, costs) for case in present(POINTS)}

    heading("True masks: changed or added, AOGM with --keep-masks → without", *(f"Stride {n}" for n in STRIDES))
    for case in present(MASKS):
        if not case.masks:
            row(case.name, *(harm(case, stride, costs) for stride in STRIDES))

    heading("Confidences", "Wrong links among the 2 % least sure", "Expected wrong", "Right of those at 0.8 to 0.9")
    for name, cells in confidences.items():
        row(name, *cells)


if __name__ == "__main__":
    main()
