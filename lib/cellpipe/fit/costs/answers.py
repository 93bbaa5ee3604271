"""The right answers to the networks' questions, from an annotated sequence."""

from functools import cached_property

import numpy as np

from cellpipe.base.groups import best, distinct, find, join, roots, take
from cellpipe.link.graph.learned.events import MOST_CELLS
from cellpipe.link.graph.learned.network import Question
from cellpipe.model import Lineage, Objects
from cellpipe.model.runs import overlaps


class Answers:
    """What `objects` really hold, given the true `cells` as masks or markers and their `lineage`."""

    def __init__(self, objects: Objects, cells: Objects, lineage: Lineage) -> None:
        self.objects, self.size = objects, len(objects)
        cell, holder, shared = overlaps(cells.runs, objects.runs)
        whole = 2 * shared > cells.area[cell]
        part = (2 * shared > objects.area[holder]) & (np.bincount(holder[whole], minlength=self.size) == 0)[holder]
        self.cell, self.holder = cell[whole | part], holder[whole | part]
        self.count = np.bincount(self.holder, minlength=self.size)
        seen = np.bincount(self.cell, minlength=len(cells)) > 0
        ancestor = take(roots(np.where(seen, -1, lineage.parent)), lineage.parent)
        later, earlier = join(ancestor[self.cell], self.cell)
        # One row for each way in which a cell in `source` goes on as the cell `heir` in `target`.
        self.source, self.target = self.holder[earlier], self.holder[later]
        self.origin, self.heir = self.cell[earlier], self.cell[later]
        one, other = join(self.origin, self.origin)
        parting = (self.heir[one] != self.heir[other]) & (self.target[one] != self.target[other])
        parting &= self.source[one] == self.source[other]
        self.sisters = one[parting], other[parting]

    @cached_property
    def _link(self) -> np.ndarray:
        return self.source * self.size + self.target

    def __call__(self, question: Question) -> np.ndarray:
        """One column of 0 and 1 for each of the network's outputs."""
        kind, ids, size = question.name.rpartition("/")[2], question.ids, self.size
        if kind == "fragments":
            only = np.where(self.count == 1, take(self.cell, best(self.holder, self.cell, size)), -1)
            return ((only[ids[0]] == only[ids[1]]) & (only[ids[0]] >= 0))[:, None]
        asked = ids[0] * size + ids[1]
        if kind == "divide":
            one, other = self.sisters
            return np.isin(asked * size + ids[2], self._link[one] * size + self.target[other])[:, None]
        if kind == "objects":
            offered = find(asked, self._link) >= 0
            span = int(self.cell.max(initial=0)) + 1
            cells_at = (
                distinct(end[offered] * span + self.origin[offered]) // span for end in (self.target, self.source)
            )
            went_on = [np.bincount(holder, minlength=size) for holder in cells_at]
            crowded = [self.count > cells for cells in range(1, MOST_CELLS)]
            return np.stack([*(cells < np.maximum(self.count, 1) for cells in went_on), *crowded], axis=1)
        right = np.delete(self._link, self.sisters[0]) if kind == "move" else self._link
        return np.isin(asked, right)[:, None]
