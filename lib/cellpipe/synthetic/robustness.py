"""The robustness benchmark (Löffler's dissertation, 2.2 and 3.3): trackers on masks with ever more errors."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from cellpipe.metrics import Evaluation
from cellpipe.model import Lineage, Sequence, Truth
from cellpipe.synthetic.degrade import Error, degrade

NO_TRACKING = "no tracking"
SCORES = ("SEG", "DET", "TRA", "LNK", "AOGM", "CT", "BC(1)")
TIE = 1e-12  # scores that differ by less are equal
FAILED = -1  # in place of a score

Tracker = Callable[[Sequence], Sequence]
Row = dict[str, Any]


class Version(NamedTuple):
    """One degraded version of a movie. All kinds of error share the one with a fraction of 0, which has no kind."""

    error: Error | None
    fraction: float
    seed: int


class Task(NamedTuple):
    """One version of a movie's masks, and the trackers to run on it."""

    masks: Sequence
    truth: Truth
    version: Version
    trackers: list[Tracker]


def versions(errors: Iterable[Error], fractions: Iterable[float], repeats: int, seed: int) -> list[Version]:
    """Each kind of error in each fraction, with `repeats` seeds from `seed` on. The undamaged version comes first.

    >>> [tuple(version) for version in versions(["split"], [0, 0.1], 2, 5)]
    [(None, 0.0, 5), ('split', 0.1, 5), ('split', 0.1, 6)]
    """
    fractions = set(fractions)
    damaged = sorted(product(set(errors), fractions - {0}, range(seed, seed + repeats)))
    undamaged = [Version(None, 0.0, seed)] if 0 in fractions else []
    return undamaged + [Version(*each) for each in damaged]


def untracked(masks: Sequence) -> Sequence:
    """Every mask as a track of its own."""
    return Sequence(masks.objects, Lineage.from_parents(np.full(len(masks.objects), -1), masks.objects.frame))


def trial(task: Task) -> list[Row]:
    """Each tracker's scores on one version of the masks, or its "failure"."""
    masks, truth, version, trackers = task
    degraded, damage = degrade(masks, version.error or "missing", version.fraction, version.seed)
    rows = []
    for tracker in trackers:
        row: Row = {"reached": round(damage.changed / max(len(masks.objects), 1), 4)}
        began = time.monotonic()
        try:
            result = tracker(degraded)
            row |= {"seconds": round(time.monotonic() - began, 3), **Evaluation(result, truth).scores(SCORES)}
        except Exception as error:  # whatever a tracker does, the others go on
            row["failure"] = f"failed: {str(error) or type(error).__name__}"
        rows.append(row)
    return rows


def ranks(rows: list[Row]) -> list[Row]:
    """Table 3.1: for each error and fraction, each tracker's mean rank by TRA and how often it is first.

    Equal scores share the better rank, and a failure is last.
    """
    found: dict[tuple, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        if row["tracker"] != NO_TRACKING:
            score = FAILED if row.get("TRA") is None else row["TRA"]
            found[row["error"], row["fraction"]][row["tracker"]].append(score)

    table = []
    for (error, fraction), by_tracker in found.items():
        scores = np.array(list(by_tracker.values()))  # a row for each tracker, a column for each run
        worked = scores != FAILED
        better = (scores[:, None] > scores + TIE).sum(axis=0)
        rank = np.where(worked, 1 + better, len(scores))
        first = worked & (rank == 1)
        line: Row = {"error": error, "fraction": fraction}
        for name, mean_rank, share in zip(by_tracker, rank.mean(axis=1), first.mean(axis=1)):
            line |= {f"{name} rank": mean_rank.round(2), f"{name} first": share.round(2)}
        table.append(line)
    return table
