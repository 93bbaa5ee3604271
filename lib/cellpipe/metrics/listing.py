"""Every error of a result as a row, to look up in the movie."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from cellpipe.base.groups import join, rank
from cellpipe.metrics.scores import USUAL_TOLERANCE, Evaluation

COLUMNS = ("kind", "frame", "truth_label", "result_label", "from_frame", "from_label", "z", "y", "x")
_IN_THE_TRUTH = ("FN", "EA", "IDSW", "DIV_FN")


def list_errors(evaluation: Evaluation) -> Iterator[dict[str, Any]]:
    """Rows with the keys in `COLUMNS` that apply. Positions are centroids, as pixel indices.

    A link's row lies at its end. `from_label` is the label at its start: the truth's for EA, the result's otherwise.
    """
    matching, errors = evaluation.matching, dict(evaluation.errors)
    if matching is None:
        return
    if evaluation.tracked:
        _, errors["DIV_FN"], errors["DIV_FP"] = evaluation.biology.divisions(USUAL_TOLERANCE)
        errors["IDSW"] = evaluation.identity.switches()
    truth, result = matching.truth, matching.result
    for kind, ids in errors.items():
        side = truth if kind in _IN_THE_TRUTH else result
        if kind in _IN_THE_TRUTH:
            true, found = ids, matching.match[ids]
        else:
            # An object that covers several true ones has a row for each but the first.
            row, covered = join(ids, matching.match)
            wanted = rank(row) == (rank(ids)[row] + 1 if kind == "NS" else 0)
            true, found = np.full(len(ids), -1), ids
            true[row[wanted]] = covered[wanted]
        numbers = np.asarray(truth.grid.numbers)[side.objects.frame]
        for own, true_id, found_id in zip(ids.tolist(), true.tolist(), found.tolist()):
            entry: dict[str, Any] = {"kind": kind, "frame": numbers[own]}
            entry |= {"truth_label": truth.labels[true_id]} if true_id >= 0 else {}
            entry |= {"result_label": result.labels[found_id]} if found_id >= 0 else {}
            if kind in ("ED", "EA", "EC") and side.lineage is not None:
                before = side.lineage.parent[own]
                entry |= {"from_frame": numbers[before], "from_label": side.labels[before]}
            yield entry | dict(zip("xyz", side.objects.centroid[own, ::-1].round(1).tolist()))
