"""The edits that turn a result's graph into the truth's (Matula et al., PLoS ONE 2015)."""

from typing import NamedTuple

import numpy as np

from cellpipe.base.groups import take
from cellpipe.metrics.matching import Matching
from cellpipe.model import Lineage

OBJECT_EDITS = ("NS", "FN", "FP")
LINK_EDITS = ("ED", "EA", "EC")


class Weights(NamedTuple):
    """What each edit costs; the defaults are the challenge's."""

    NS: float = 5  # split a result object that covers several true ones
    FN: float = 10  # add a missed object
    FP: float = 1  # delete an extra object
    ED: float = 1  # delete a wrong link
    EA: float = 1.5  # add a missing link
    EC: float = 1  # change whether a link continues a track or starts one


def object_errors(matching: Matching) -> dict[str, np.ndarray]:
    """NS: result objects, once for each split they need. FN: true objects. FP: result objects."""
    clumps = np.flatnonzero(matching.hits > 1)
    return {
        "NS": np.repeat(clumps, matching.hits[clumps] - 1),
        "FN": np.flatnonzero(matching.match < 0),
        "FP": matching.extra,
    }


def link_errors(matching: Matching) -> dict[str, np.ndarray]:
    """The objects at which wrong links end: result objects for ED and EC, true objects for EA.

    A result's link is judged only if both of its ends are matched one to one.
    """
    truth, result = matching.lineages
    true_end = np.flatnonzero(matching.sole >= 0)
    end = matching.sole[true_end]
    true_object = np.full(len(result.parent), -1)
    true_object[end] = true_end
    true_start = take(true_object, result.parent[end])
    judged = true_start >= 0
    right = judged & (true_start == truth.parent[true_end])
    missing = truth.parent >= 0
    missing[true_end[right]] = False
    same_meaning = _continues(truth)[true_end] == _continues(result)[end]
    return {
        "ED": np.sort(end[judged & ~right]),
        "EA": np.flatnonzero(missing),
        "EC": np.sort(end[right & ~same_meaning]),
    }


def _continues(lineage: Lineage) -> np.ndarray:
    """For each object that has a parent, whether the two have one label."""
    return lineage.track == lineage.track[lineage.parent]


def normalised(cost: float, from_nothing: float) -> float | None:
    """A cost of edits as a score from 0 to 1, given the cost of building the truth `from_nothing`; None if that is 0.

    >>> normalised(25, 100), normalised(150, 100), normalised(0, 0)
    (0.75, 0.0, None)
    """
    return 1 - min(cost, from_nothing) / from_nothing if from_nothing else None
