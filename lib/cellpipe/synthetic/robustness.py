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

Tracker = Callable[[Sequence], Sequence]
Row = dict[str, Any]


class Version(NamedTuple):
    """One degraded version of a movie. All kinds of error share the one with a fraction of 0, which has no kind."""

    error: Error | None
    fraction: float
    seed: int


def versions(errors: Iterable[Error], fractions: Iterable[float], repeats: int, seed: int) -> list[Version]:
    every = product(errors, fractions, range(seed, seed + repeats))
    return sorted(
        {Version(*each) if each[1] else Version(None, 0.0, seed) for each in every}, key=lambda v: (v[0] or "", v)
    )


def untracked(masks: Sequence) -> Sequence:
    """Every mask as a track of its own."""
    return Sequence(masks.objects, Lineage.from_parents(np.full(len(masks.objects), -1), masks.objects.frame))


def trial(task: tuple[Sequence, Truth, Version, list[Tracker]]) -> list[Row]:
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
            row["failure"] = f"failed: {error or type(error).__name__}"
        rows.append(row)
    return rows


def ranks(rows: list[Row]) -> list[Row]:
    """Table 3.1: for each error and fraction, each tracker's mean rank by TRA and how often it is first.

    Equal scores share the better rank, and a failure is last.
    """
    found: dict[tuple, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for row in (row for row in rows if row["tracker"] != NO_TRACKING):
        found[row["error"], row["fraction"]][row["tracker"]].append(-1 if row.get("TRA") is None else row["TRA"])
    table = []
    for (error, fraction), by_tracker in found.items():
        scores = np.array(list(by_tracker.values()))
        rank = np.where(scores < 0, len(scores), 1 + (scores[:, None] > scores + 1e-12).sum(axis=0))
        table.append({"error": error, "fraction": fraction})
        for name, own, worked in zip(by_tracker, rank, scores >= 0):
            table[-1] |= {f"{name} rank": own.mean().round(2), f"{name} first": ((own == 1) & worked).mean().round(2)}
    return table
