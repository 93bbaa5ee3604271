"""The right answers to the networks' questions, from an annotated sequence."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from cellpipe.base.groups import best, distinct, find, join, roots, take
from cellpipe.link.graph import questions
from cellpipe.link.graph.features.table import shared
from cellpipe.link.graph.links import Links
from cellpipe.link.graph.odds import MOST_CELLS
from cellpipe.link.graph.scene import Scene
from cellpipe.model import Lineage, Objects, Sequence
from cellpipe.model.runs import overlaps


class Answers:
    """What `objects` really hold, given the true `cells` as masks or markers and their `lineage`."""

    def __init__(self, objects: Objects, cells: Objects, lineage: Lineage) -> None:
        self.size = len(objects)
        cell, holder, shared = overlaps(cells.runs, objects.runs)
        whole = 2 * shared > cells.area[cell]
        part = (2 * shared > objects.area[holder]) & (np.bincount(holder[whole], minlength=self.size) == 0)[holder]
        self.cell = cell[whole | part]
        self.holder = holder[whole | part]
        self.count = np.bincount(self.holder, minlength=self.size)
        seen = np.bincount(self.cell, minlength=len(cells)) > 0
        ancestor = take(roots(np.where(seen, -1, lineage.parent)), lineage.parent)
        later, earlier = join(ancestor[self.cell], self.cell)
        # One row for each way in which a cell in `source` goes on as the cell `heir` in `target`.
        self.source = self.holder[earlier]
        self.target = self.holder[later]
        self.origin = self.cell[earlier]
        self.heir = self.cell[later]
        one, other = join(self.origin, self.origin)
        parting = (self.heir[one] != self.heir[other]) & (self.target[one] != self.target[other])
        parting &= self.source[one] == self.source[other]
        self.sisters = one[parting], other[parting]

    @cached_property
    def _link(self) -> np.ndarray:
        return self.source * self.size + self.target

    def linked(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Whether both hold a part of one cell, or of a cell and its daughter."""
        return np.isin(source * self.size + target, self._link)

    def moved(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Whether a cell follows the link without dividing."""
        return np.isin(source * self.size + target, np.delete(self._link, self.sisters[0]))

    def divided(self, mother: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        one, other = self.sisters
        asked = (mother * self.size + first) * self.size + second
        return np.isin(asked, self._link[one] * self.size + self.target[other])

    def one_cell(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        only_cell = np.where(self.count == 1, take(self.cell, best(self.holder, self.cell, self.size)), -1)
        return (only_cell[one] == only_cell[other]) & (only_cell[one] >= 0)

    def object_events(self, links: Links) -> np.ndarray:
        """Whether a cell appears and vanishes, as far as these links go, and whether there are 2, 3, ... cells."""
        offered = find(links.key, self._link) >= 0
        span = int(self.cell.max(initial=0)) + 1
        columns = []
        for end in (self.target, self.source):
            holder = distinct(end[offered] * span + self.origin[offered]) // span
            columns.append(np.bincount(holder, minlength=self.size) < np.maximum(self.count, 1))
        columns += [self.count >= cells for cells in range(2, MOST_CELLS + 1)]
        return np.stack(columns, axis=1)


ANSWERS: dict[questions.Question, Callable[[Answers, Any], np.ndarray]] = {
    questions.IS_PAIR_LINKED: lambda true, pairs: true.linked(pairs.source, pairs.target),
    questions.IS_LINK: lambda true, context: true.linked(context.pairs.source, context.pairs.target),
    questions.IS_ONE_CELL: lambda true, pairs: true.one_cell(pairs.larger, pairs.smaller),
    questions.IS_DIVISION: lambda true, divisions: true.divided(divisions.mother, *divisions.daughters()),
    questions.IS_MOVE: lambda true, moves: true.moved(moves.context.pairs.source, moves.context.pairs.target),
    questions.OBJECT_EVENTS: lambda true, objects: true.object_events(objects.links),
    questions.IS_LINK_RIGHT: lambda true, chosen: true.linked(chosen.links.source, chosen.links.target)[chosen.rows],
    questions.IS_DIVISION_RIGHT: lambda true, rows: true.divided(
        rows.chosen.divisions.sources[:, 0], *rows.chosen.divisions.targets.T
    ),
    questions.IS_BUD: lambda true, buds: true.linked(buds.parent[buds.mother], buds.bud),
}


def right_answers(question: questions.Question, rows: Any, truth: Sequence) -> np.ndarray:
    """For each of the rows, a column of booleans for each of the question's outputs."""
    return ANSWERS[question](_answers(rows.scene, truth), rows).reshape(len(rows), len(question.outputs))


@shared
def _answers(scene: Scene, truth: Sequence) -> Answers:
    assert truth.lineage is not None
    return Answers(scene.objects, truth.objects, truth.lineage)
