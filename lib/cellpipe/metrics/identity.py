"""MOTA, IDF1, HOTA and CHOTA, as py-ctcmetrics computes them: over cells, which are tracks joined across gaps."""

import numpy as np

from cellpipe.base.groups import batches, expand, heads, roots, take
from cellpipe.metrics.matching import Matching
from cellpipe.model import Lineage
from cellpipe.solve import Program, Solver, pack


class Cells:
    """A lineage's cells, numbered so that each is directly followed by its descendants, up to `end`."""

    def __init__(self, lineage: Lineage) -> None:
        first, cell = np.unique(lineage.cell, return_inverse=True)
        parent = take(cell, lineage.parent[first])
        size, above = [1] * len(first), parent.tolist()
        for child in reversed(range(len(first))):
            if above[child] >= 0:
                size[above[child]] += size[child]
        number, free = [0] * len(first), [0] * (len(first) + 1)
        for child, mother in enumerate(above):
            number[child] = free[mother]
            free[mother] += size[child]
            free[child] = number[child] + 1
        place, order = np.array(number, int), np.argsort(number)
        self.of_object, self.end, self.root = place[cell], (place + size)[order].astype(int), roots(parent)[order]

    def __len__(self) -> int:
        return len(self.end)

    def related(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Whether one of two cells is the other or descends from it."""
        return np.maximum(first, second) < self.end[np.minimum(first, second)]

    def family_sum(self, value: np.ndarray) -> np.ndarray:
        """The sum over each cell, its ancestors and its descendants."""
        running = np.append(0, np.cumsum(value))
        ancestors = running[:-1] - np.cumsum(np.bincount(self.end, value, len(self) + 1))[:-1]
        return ancestors + running[self.end] - running[:-1]


class Identity:
    """How often each true cell and each result cell are matched: `count` for the pairs `true`, `found`."""

    def __init__(self, matching: Matching) -> None:
        self.matching = matching
        self.truth, self.result = (Cells(lineage) for lineage in matching.lineages)
        self.matched = np.flatnonzero(matching.match >= 0)
        self.follower = self.result.of_object[matching.match[self.matched]]
        span = max(len(self.result), 1)
        key, self.count = np.unique(self.truth.of_object[self.matched] * span + self.follower, return_counts=True)
        self.true, self.found = key // span, key % span
        self.true_size = np.bincount(self.truth.of_object)
        self.result_size = np.bincount(np.append(self.follower, self.result.of_object[matching.extra]), minlength=span)
        self.union = len(matching.match) + len(matching.extra)

    def switches(self) -> np.ndarray:
        """The true objects whose result cell differs from the one that last matched their cell."""
        cell = self.truth.of_object[self.matched]
        order = np.argsort(cell, kind="stable")
        return np.sort(self.matched[order[heads(self.follower[order]) & ~heads(cell[order])]])

    def mota(self) -> float:
        """1 - (FN + FP + identity switches + NS) / true objects."""
        objects, covering = len(self.matching.match), int(np.count_nonzero(self.matching.hits))
        return 1 - (objects - covering + len(self.matching.extra) + len(self.switches())) / objects

    def idf1(self) -> float:
        """The F1 of the objects under the best one-to-one pairing of cells."""
        pairs, rows = np.arange(len(self.count)), np.append(self.true, self.found + len(self.truth))
        limit = np.ones(len(self.truth) + len(self.result))
        pairing = Program(-1.0 * self.count, np.ones(len(pairs)), rows, np.tile(pairs, 2), np.ones(len(rows)), limit)
        return float(2 * self.count[pack(pairing, Solver())].sum() / (self.true_size.sum() + self.result_size.sum()))

    def _higher_order(self, shared: np.ndarray, true_size: np.ndarray, result_size: np.ndarray) -> float:
        association = shared / (true_size[self.true] + result_size[self.found] - shared)
        return float(np.sqrt(self.count @ association / self.union))

    def hota(self) -> float:
        """Luiten et al., IJCV 2021, with the challenge's matching in place of overlap thresholds."""
        return self._higher_order(self.count, self.true_size, self.result_size)

    def chota(self) -> float:
        """As HOTA, where a cell's trajectory includes its ancestors and descendants (Kaiser et al., 2024)."""
        families = self.truth.root[self.true] * len(self.result) + self.result.root[self.found]
        order = np.argsort(families, kind="stable")
        low, high = (families[order].searchsorted(families, side) for side in ("left", "right"))
        shared = np.zeros(len(families))
        for part in batches(high - low, 1 << 20):
            other, own = expand(low[part], (high - low)[part])
            other = order[other]
            kin = self.truth.related(self.true[part][own], self.true[other])
            kin &= self.result.related(self.found[part][own], self.found[other])
            shared[part] = np.bincount(own, self.count[other] * kin)
        result_size = self.result.family_sum(self.result_size[: len(self.result)])
        return self._higher_order(shared, self.truth.family_sum(self.true_size), result_size)
