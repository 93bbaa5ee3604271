"""The edits that turn a result's graph into the truth's (Matula et al., PLoS ONE 2015)."""

from typing import NamedTuple

import numpy as np

from cellpipe.base.groups import take
from cellpipe.metrics.matching import Matching


class Weights(NamedTuple):
    """What each edit costs; the defaults are the challenge's."""

    NS: float = 5
    FN: float = 10
    FP: float = 1
    ED: float = 1
    EA: float = 1.5
    EC: float = 1


def object_errors(matching: Matching) -> dict[str, np.ndarray]:
    """NS: result objects, once for each split they need. FN: true objects. FP: result objects."""
    splits = np.repeat(np.arange(len(matching.hits)), np.maximum(matching.hits - 1, 0))
    return {"NS": splits, "FN": np.flatnonzero(matching.match < 0), "FP": matching.extra}


def link_errors(matching: Matching) -> dict[str, np.ndarray]:
    """The objects at which wrong links end: result objects for ED and EC, true objects for EA."""
    (truth, result), sole = matching.lineages, matching.sole
    found = np.flatnonzero(sole >= 0)
    true_of = np.full(len(result.parent), -1)
    true_of[sole[found]] = found
    child, before = sole[found], result.parent[sole[found]]
    comparable = take(true_of, before) >= 0
    right = comparable & (take(true_of, before) == truth.parent[found])
    continues = truth.track[found] == truth.track[truth.parent[found]]
    missing = truth.parent >= 0
    missing[found[right]] = False
    return {
        "ED": np.sort(child[comparable & ~right]),
        "EA": np.flatnonzero(missing),
        "EC": np.sort(child[right & (continues != (result.track[child] == result.track[before]))]),
    }


def normalised(cost: float, from_nothing: float) -> float | None:
    """1 - min(cost, from_nothing) / from_nothing, where that is defined."""
    return 1 - min(cost, from_nothing) / from_nothing if from_nothing else None
