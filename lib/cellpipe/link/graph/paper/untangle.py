"""The untangling program (dissertation, 3.2.3): the fewest cuts, splits and merges of tracks that leave
each with at most one predecessor and two successors."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from cellpipe.base.groups import components, largest
from cellpipe.solve import Program, Solver

MOST_CELLS = 8  # in one clump
SHORT_TRACK = 0.3  # the quantile of the tracks' lengths in the cost of a cut
MANY_LINKS = 0.99  # the quantile of their links on one side in that cost

Row = tuple[dict[int, int], int]
"""A constraint: the factor of each column, and the most that their sum may be."""


class Junction(NamedTuple):
    """Edges that share an end, from one track to several or from several to one; and the tracks on both sides."""

    before: list[int]
    after: list[int]
    edges: list[int]


@dataclass(frozen=True, eq=False)
class Tangle:
    """Tracks by their first and last frame, and the edges `before` -> `after` between them."""

    first: np.ndarray
    last: np.ndarray
    before: np.ndarray
    after: np.ndarray

    def junctions(self) -> list[Junction]:
        size = len(self.first)
        edges_of = defaultdict(list)
        for edge, junction in enumerate(components(self.before, self.after + size, 2 * size)[self.before].tolist()):
            edges_of[junction].append(edge)
        return [
            Junction(sorted(set(self.before[edges].tolist())), sorted(set(self.after[edges].tolist())), edges)
            for edges in edges_of.values()
        ]

    def mergeable(self) -> list[tuple[int, ...]]:
        """Sets of tracks that meet in a junction and do not part at their other end (Figure 3.7)."""
        junctions = self.junctions()
        ending = [junction.before for junction in junctions]
        starting = [junction.after for junction in junctions]
        return sorted({*_together(ending, starting, -self.first), *_together(starting, ending, self.last)})

    def edge_cost(self) -> float:
        """The dissertation's E, the cost of cutting an edge."""
        size = len(self.first)
        links = np.maximum(np.bincount(self.before, minlength=size), np.bincount(self.after, minlength=size))
        length = np.quantile(self.last - self.first + 1, SHORT_TRACK)
        return 2 * math.ceil(length) * math.ceil(np.quantile(np.maximum(links, 1), MANY_LINKS))

    def program(self, sets: list[tuple[int, ...]], daughters: int) -> Program:
        """Columns: a cut for each edge, the further tracks split from each track, a merge for each of `sets`."""
        edges = len(self.before)
        tracks = len(self.first)
        merges = dict(enumerate(sets, edges + tracks))  # by their column
        merges_of = defaultdict(list)
        for column, members in merges.items():
            for track in members:
                merges_of[track].append(column)
        rows: list[Row] = [(dict.fromkeys(columns, 1), 1) for columns in merges_of.values()]  # 3.31
        for junction in self.junctions():
            rows += self._rows_of(junction, merges, merges_of, daughters)

        merge_costs = [(len(members) - 1) * self._span(list(members)) for members in sets]
        split_costs = self.last - self.first + 1
        cost = 1.0 + np.concatenate([np.full(edges, self.edge_cost()), split_costs, merge_costs])  # 3.35
        most = np.concatenate([np.ones(edges), np.full(tracks, MOST_CELLS - 1), np.ones(len(sets))])
        entries = [(row, *term) for row, (terms, _) in enumerate(rows) for term in terms.items() if term[1]]
        row, column, value = np.array(entries, int).reshape(-1, 3).T
        return Program(cost, most, row, column, value, np.array([limit for _, limit in rows], float))

    def _span(self, tracks: list[int]) -> int:
        return self.last[tracks].max() - self.first[tracks].min() + 1

    def _rows_of(
        self, junction: Junction, merges: dict[int, tuple[int, ...]], merges_of: dict[int, list[int]], daughters: int
    ) -> Iterator[Row]:
        """With P and S the tracks before and after a junction, and dP, dS their net gain by splits and merges:

        |P| + dP - cuts <= |S| + dS                    (3.29)
        |S| + dS - cuts <= daughters * |P| + dP        (3.30)
        """
        first_split = len(self.before)
        growth: dict[int, int] = defaultdict(int)  # dP - dS
        for sign, tracks, track_of in ((1, junction.before, self.before), (-1, junction.after, self.after)):
            for track in tracks:
                growth[first_split + track] += sign
            for merge in {merge for track in tracks for merge in merges_of.get(track, ())}:
                joined = [edge for edge in junction.edges if track_of[edge] in merges[merge]]
                growth[merge] -= sign * (len(set(track_of[joined])) - 1)
                if len(tracks) > 1:  # 3.32: merged tracks lose all their edges here, or none
                    for one, other in combinations(joined, 2):
                        yield {one: 1, other: -1, merge: 1}, 1
                        yield {one: -1, other: 1, merge: 1}, 1
        cuts = dict.fromkeys(junction.edges, -1)
        shrinkage = {column: -gain for column, gain in growth.items()}
        yield growth | cuts, len(junction.after) - len(junction.before)
        yield shrinkage | cuts, daughters * len(junction.before) - len(junction.after)


def _together(here: list[list[int]], there: list[list[int]], reach: np.ndarray) -> Iterator[tuple[int, ...]]:
    """The sets among each junction's tracks `here` that stay together at their far end.

    There they share a junction, or have none and `reach` no further than those that do.
    """
    far_junction = {track: number for number, tracks in enumerate(there) for track in tracks}
    for meeting in here:
        for size in range(2, len(meeting) + 1):
            for tracks in combinations(meeting, size):
                going_on = [track for track in tracks if track in far_junction]
                furthest = max((reach[track] for track in going_on), default=math.inf)
                if len({far_junction[track] for track in going_on}) <= 1 and reach[list(tracks)].max() <= furthest:
                    yield tracks


def untangle(
    frame: np.ndarray, source: np.ndarray, target: np.ndarray, solver: Solver, daughters: int = 2
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Untangle the links `source` -> `target` between objects.

    Returns a number for each object's track after the merges, the cells in that track, and which links stay.
    """
    size = len(frame)
    plain = (np.bincount(source, minlength=size)[source] == 1) & (np.bincount(target, minlength=size)[target] == 1)
    heads, track = np.unique(components(source[plain], target[plain], size), return_inverse=True)
    tangle = Tangle(frame[heads], largest(track, frame, len(heads), 0), track[source[~plain]], track[target[~plain]])
    sets = tangle.mergeable()
    edges = len(tangle.before)
    program = tangle.program(sets, daughters)
    cut_everything = (np.arange(len(program.cost)) < edges).astype(int)
    chosen = solver.minimise(program, lambda x: program.retreat(x, cut_everything))
    cut, split, merged = np.split(chosen, [edges, edges + len(heads)])
    group = np.arange(len(heads))
    for number in np.flatnonzero(merged):
        group[list(sets[number])] = sets[number][0]
    stays = plain.copy()
    stays[~plain] = cut == 0
    cells = 1 + np.bincount(group, split).astype(int)
    return group[track], cells[group[track]], stays
