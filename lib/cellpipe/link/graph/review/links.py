"""From rows of corrections to the constraints on a lineage."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.link.graph.constraints import MOST_CHILDREN, Constraints
from cellpipe.link.graph.review.masks import CorrectedMasks
from cellpipe.masks.edit import drawn_masks
from cellpipe.model import Correction

Link = tuple[int, int]


class Decisions:
    """What has been decided so far, each thing with the index of the row that decided it. Later rows overrule."""

    def __init__(self) -> None:
        self.parent: dict[int, tuple[int, int]] = {}  # target -> (source, row)
        self.children: dict[int, set[int]] = defaultdict(set)
        self.cuts: dict[Link, int] = {}
        self.starts: dict[int, int] = {}
        self.ends: dict[int, int] = {}

    def link(self, source: int, target: int, row: int) -> None:
        self._unlink(target)
        self.cuts.pop((source, target), None)
        self.ends.pop(source, None)
        self.starts.pop(target, None)
        self.parent[target] = (source, row)
        self.children[source].add(target)

    def cut(self, source: int, target: int, row: int) -> None:
        if target in self.children[source]:
            self._unlink(target)
        self.cuts[source, target] = row

    def start(self, target: int, row: int) -> None:
        self._unlink(target)
        self.starts[target] = row

    def end(self, source: int, row: int) -> None:
        for target in list(self.children[source]):
            self._unlink(target)
        self.ends[source] = row

    def _unlink(self, target: int) -> None:
        if target in self.parent:
            source, _ = self.parent.pop(target)
            self.children[source].remove(target)

    @property
    def rows(self) -> list[int]:
        """Those that still hold."""
        linking = [row for _, row in self.parent.values()]
        return [*linking, *self.cuts.values(), *self.starts.values(), *self.ends.values()]


def decided_links(
    rows: tuple[Correction, ...], masks: CorrectedMasks, divisions: bool
) -> tuple[Constraints, np.ndarray]:
    """The constraints, and a mark for each row that no later one has overruled.

    Raises
    ------
    InputError
        If more links leave one object than a cell can have daughters.
    """
    decisions = Decisions()
    holds = np.zeros(len(rows), bool)
    for index, (row, (first, second)) in enumerate(zip(rows, masks.named.tolist())):
        if row.action == "remove":
            holds[index] = first < 0
        elif first < 0 or (second < 0 and row.to_place is not None):
            continue
        elif row.action == "link":
            decisions.link(first, second, index)
        elif row.action == "cut":
            decisions.cut(first, second, index)
        elif row.action == "start":
            decisions.start(first, index)
        elif row.action == "end":
            decisions.end(first, index)
        else:
            holds[index] = (first == second) == (row.action == "merge")
    holds[decisions.rows] = True
    _refuse_too_many_children(decisions, rows, divisions)

    named = masks.named[holds]
    named = named[named >= 0]
    tracks = _EarlierTracks(masks, set(named.tolist()))
    fixed = [step for target, (source, _) in decisions.parent.items() for step in tracks.route(source, target)]
    forbidden = [step for source, target in decisions.cuts for step in tracks.over_drawn_masks(source, target)]
    forbidden = sorted(set(forbidden) - set(fixed))
    starts = np.array(list(decisions.starts))
    ends = np.array(list(decisions.ends))
    return Constraints(np.array(fixed), np.array(forbidden), starts, ends, kept=named), holds


def _refuse_too_many_children(decisions: Decisions, rows: tuple[Correction, ...], divisions: bool) -> None:
    for children in decisions.children.values():
        if len(children) <= (MOST_CHILDREN if divisions else 1):
            continue
        last = rows[max(decisions.parent[child][1] for child in children)]
        if divisions:
            raise InputError(f"{last} gives a cell more than {MOST_CHILDREN} daughters; add a row that cuts one link")
        raise InputError(f"{last} makes a division; leave out --no-divisions, or add a row that cuts one link")


class _EarlierTracks:
    """The tracks that the person saw, as far as they pass through masks that no row has `named`."""

    def __init__(self, masks: CorrectedMasks, named: set[int]) -> None:
        objects = masks.sequence.objects
        self.named = named
        self.frame = objects.frame
        self.drawn = drawn_masks(objects)
        self.parent = masks.earlier_parent
        linked = np.flatnonzero(self.parent >= 0)
        self.children = np.bincount(self.parent[linked], minlength=len(objects))
        self.child = np.full(len(objects), -1)
        self.child[self.parent[linked]] = linked

    def route(self, source: int, target: int) -> Iterable[Link]:
        """The links that make `target` follow `source`.

        Over several frames they pass through the masks that this cell has in between: the track that leads from one
        to the other, or else the rest of a track that breaks off and the beginning of the one that takes it up.
        """
        behind = self._behind(target, source)
        if self.parent[behind[0]] == source:
            return pairwise([source, *behind])
        ahead = [source]
        while self.children[ahead[-1]] == 1 and self._lies_between(self.child[ahead[-1]], source, target):
            ahead.append(int(self.child[ahead[-1]]))
        breaks_off = self.children[ahead[-1]] == 0 and self.parent[behind[0]] < 0
        is_one_cell = (self.children[behind[:-1]] == 1).all()
        if breaks_off and is_one_cell and self.frame[ahead[-1]] < self.frame[behind[0]]:
            return pairwise([*ahead, *behind])
        return [(source, target)]

    def over_drawn_masks(self, source: int, target: int) -> Iterable[Link]:
        """A link, and if it led over drawn masks that are still there, the link from each of those."""
        *between, _ = behind = self._behind(target, source)
        if self.parent[behind[0]] != source or not self.drawn[between].all():
            between = []
        return [(start, target) for start in (source, *between)]

    def _behind(self, target: int, source: int) -> list[int]:
        """The `target`'s ancestors after the `source`'s frame, oldest first, and then the target itself."""
        chain = [target]
        while self._lies_between(self.parent[chain[-1]], source, target):
            chain.append(int(self.parent[chain[-1]]))
        return chain[::-1]

    def _lies_between(self, mask: int, source: int, target: int) -> bool:
        return mask >= 0 and mask not in self.named and self.frame[source] < self.frame[mask] < self.frame[target]
