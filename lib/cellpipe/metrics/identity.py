"""MOTA, IDF1, HOTA and CHOTA, as py-ctcmetrics computes them: over cells, which are tracks joined across gaps."""

import numpy as np

from cellpipe.base.groups import batches, expand, heads, roots, take
from cellpipe.metrics.matching import Matching, best_pairs
from cellpipe.model import Lineage

PAIRS_AT_ONCE = 1 << 20  # of matches within two families, which CHOTA compares with each other


class Cells:
    """A lineage's cells, numbered so that each is directly followed by its descendants.

    Attributes
    ----------
    of_object : each object's cell.
    end : the number after each cell's last descendant.
    family : a number that the cells with one first ancestor share.
    """

    def __init__(self, lineage: Lineage) -> None:
        is_first = lineage.cell == np.arange(len(lineage.cell))
        cell = (np.cumsum(is_first, dtype=np.int32) - 1)[lineage.cell]
        mother = take(cell, lineage.parent[is_first])
        number, descendants = _depth_first(mother)
        order = np.argsort(number)
        self.of_object = number.astype(np.int32)[cell]
        self.end = (number + 1 + descendants)[order]
        self.family = roots(mother)[order]

    def __len__(self) -> int:
        return len(self.end)

    def related(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Whether one of two cells is the other or descends from it."""
        return np.maximum(first, second) < self.end[np.minimum(first, second)]

    def family_sum(self, value: np.ndarray) -> np.ndarray:
        """The sum over each cell, its ancestors and its descendants."""
        running = np.append(0, np.cumsum(value))
        # The cells before one are its ancestors, but for those whose descendants have all gone by.
        gone_by = np.cumsum(np.bincount(self.end, value, len(self) + 1))[:-1]
        ancestors = running[:-1] - gone_by
        return ancestors + running[self.end] - running[:-1]


def _depth_first(mother: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's place in a depth-first walk, and the number of its descendants. Mothers come before daughters."""
    daughters = np.flatnonzero(mother >= 0)
    links = list(zip(daughters.tolist(), mother[daughters].tolist()))
    size = np.ones(len(mother), int)
    for daughter, own_mother in reversed(links):
        size[own_mother] += size[daughter]
    founder_size = np.where(mother < 0, size, 0)
    number = np.cumsum(founder_size) - founder_size
    next_free = number + 1
    for daughter, own_mother in links:
        number[daughter] = next_free[own_mother]
        next_free[own_mother] += size[daughter]
        next_free[daughter] = number[daughter] + 1
    return number, size - 1


class Identity:
    """How often each true cell and each result cell are matched: `count` for the pairs `true`, `found`."""

    def __init__(self, matching: Matching) -> None:
        self.matching = matching
        self.truth, self.result = map(Cells, matching.lineages)
        self.is_matched = matching.match >= 0
        self.follower = self.result.of_object[matching.match[self.is_matched]]
        span = max(len(self.result), 1)
        key = self.truth.of_object[self.is_matched].astype(np.int64) * span + self.follower
        key, self.count = np.unique(key, return_counts=True)
        self.true, self.found = np.divmod(key, span)
        self.true_size = np.bincount(self.truth.of_object)
        # A result object counts once for each true object that it covers.
        counted = np.append(self.follower, self.result.of_object[matching.extra])
        self.result_size = np.bincount(counted, minlength=len(self.result))

    def switches(self) -> np.ndarray:
        """The true objects whose result cell differs from the one that last matched their cell."""
        cell = self.truth.of_object[self.is_matched]
        order = np.argsort(cell, kind="stable")
        switches = heads(self.follower[order]) & ~heads(cell[order])
        return np.sort(np.flatnonzero(self.is_matched)[order[switches]])

    def mota(self) -> float:
        """1 - (FN + FP + identity switches + NS) / true objects."""
        objects = len(self.matching.match)
        missed_or_merged = objects - int(np.count_nonzero(self.matching.hits))
        return 1 - (missed_or_merged + len(self.matching.extra) + len(self.switches())) / objects

    def idf1(self) -> float:
        """The F1 of the objects under the best one-to-one pairing of cells."""
        paired = best_pairs(self.true, self.found, self.count)
        return float(2 * self.count[paired].sum() / (self.true_size.sum() + self.result_size.sum()))

    def hota(self) -> float:
        """Luiten et al., IJCV 2021, with the challenge's matching in place of overlap thresholds."""
        return self._higher_order(self.count, self.true_size, self.result_size)

    def chota(self) -> float:
        """As HOTA, where a cell's trajectory includes its ancestors and descendants (Kaiser et al., 2024)."""
        true_size = self.truth.family_sum(self.true_size)
        result_size = self.result.family_sum(self.result_size)
        return self._higher_order(self._shared_by_kin(), true_size, result_size)

    def _higher_order(self, shared: np.ndarray, true_size: np.ndarray, result_size: np.ndarray) -> float:
        association = shared / (true_size[self.true] + result_size[self.found] - shared)
        objects = len(self.matching.match) + len(self.matching.extra)
        return float(np.sqrt(self.count @ association / objects))

    def _shared_by_kin(self) -> np.ndarray:
        """For each pair, the matches of all pairs whose cells are related to its own on both sides."""
        families = self.truth.family[self.true] * len(self.result) + self.result.family[self.found]
        order = np.argsort(families, kind="stable")
        first = families[order].searchsorted(families, "left")
        alike = families[order].searchsorted(families, "right") - first
        shared = np.zeros(len(families))
        for part in batches(alike, PAIRS_AT_ONCE):
            other, own = expand(first[part], alike[part])
            other = order[other]
            kin = self.truth.related(self.true[part][own], self.true[other])
            kin &= self.result.related(self.found[part][own], self.found[other])
            shared[part] = np.bincount(own, self.count[other] * kin)
        return shared
