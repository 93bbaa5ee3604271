"""Every error of a result as a row, to look up in the movie."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from cellpipe.base.groups import join, rank
from cellpipe.metrics.aogm import LINK_EDITS
from cellpipe.metrics.matching import Matching
from cellpipe.metrics.scores import USUAL_TOLERANCE, Evaluation

COLUMNS = ("kind", "frame", "truth_label", "result_label", "from_frame", "from_label", "z", "y", "x")
_IN_THE_TRUTH = ("FN", "EA", "IDSW", "DIV_FN")


def list_errors(evaluation: Evaluation) -> Iterator[dict[str, Any]]:
    """Rows with the keys in `COLUMNS` that apply. Positions are centroids as pixel indices, or points as given.

    A link's row lies at its end. `from_label` is the label at its start: the truth's for EA, the result's otherwise.

    Examples
    --------
    >>> from cellpipe.model import Sequence, Truth
    >>> truth, result = (Sequence.from_array(np.array([[row]])) for row in ([1, 0, 2], [5, 0, 0]))
    >>> list(list_errors(Evaluation(result, Truth.complete(truth))))
    [{'kind': 'FN', 'frame': 0, 'truth_label': 2, 'x': 2.0, 'y': 0.0}]
    """
    matching = evaluation.matching
    if matching is None:
        return
    errors = dict(evaluation.errors)
    if evaluation.tracked:
        divisions = evaluation.biology.divisions(USUAL_TOLERANCE)
        errors |= {"DIV_FN": divisions.missed, "DIV_FP": divisions.false, "IDSW": evaluation.identity.switches()}
    for kind, ids in errors.items():
        if len(ids):
            yield from _rows(matching, kind, ids)


def _rows(matching: Matching, kind: str, ids: np.ndarray) -> Iterator[dict[str, Any]]:
    truth = matching.truth
    result = matching.result
    if kind in _IN_THE_TRUTH:
        side = truth
        true = ids
        found = matching.match[ids]
    else:
        side = result
        true = _covered(matching, kind, ids)
        found = ids
    # A stack has no frame numbers of its own, so it goes by those of the other side.
    numbers = (result if result.grid.digits and not truth.grid.digits else truth).grid.numbers
    frame = side.objects.frame
    place = side.place[ids] if side.is_points else side.place[ids].round(1)
    for own, true_id, found_id, position in zip(ids, true, found, place):
        row: dict[str, Any] = {"kind": kind, "frame": numbers[frame[own]]}
        if true_id >= 0:
            row["truth_label"] = int(truth.labels[true_id])
        if found_id >= 0:
            row["result_label"] = int(result.labels[found_id])
        if kind in LINK_EDITS and side.lineage is not None:
            before = side.lineage.parent[own]
            row["from_frame"] = numbers[frame[before]]
            row["from_label"] = int(side.labels[before])
        yield row | dict(zip("xyz", position[::-1].tolist()))


def _covered(matching: Matching, kind: str, ids: np.ndarray) -> np.ndarray:
    """The first true object that each result object covers, or -1. The rows of NS name the further ones in turn."""
    candidates = np.flatnonzero(np.isin(matching.match, ids))
    row, covered = join(ids, matching.match[candidates])
    turn = rank(ids)[row] + 1 if kind == "NS" else 0
    wanted = rank(row) == turn
    true = np.full(len(ids), -1)
    true[row[wanted]] = candidates[covered[wanted]]
    return true
