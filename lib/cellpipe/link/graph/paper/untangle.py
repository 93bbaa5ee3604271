"""The untangling program (dissertation, 3.2.3): the fewest cuts, splits and merges of tracks that leave
each with at most one predecessor and two successors."""

import math
from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from cellpipe.base.groups import components, largest
from cellpipe.solve import Program, Solver

MOST_CELLS = 8  # in one clump


@dataclass(frozen=True, eq=False)
class Tangle:
    """Tracks by their first and last frame, and the edges `before` -> `after` between them.

    Edges that share an end form a junction: one track to several, or several to one.
    """

    first: np.ndarray
    last: np.ndarray
    before: np.ndarray
    after: np.ndarray

    def junctions(self) -> list[tuple[list[int], list[int], list[int]]]:
        """Each junction's predecessors, successors and edges."""
        size, edges = len(self.first), defaultdict(list)
        for edge, junction in enumerate(components(self.before, self.after + size, 2 * size)[self.before].tolist()):
            edges[junction].append(edge)
        return [(sorted(set(self.before[e].tolist())), sorted(set(self.after[e].tolist())), e) for e in edges.values()]

    def mergeable(self) -> list[tuple[int, ...]]:
        """Sets of tracks that meet in a junction and do not part at their other end (Figure 3.7).

        There they share a junction, or have none and stop no later than those that do.
        """
        junctions, sets = self.junctions(), set()
        for side, reach in ((0, -self.first), (1, self.last)):
            far = {track: number for number, junction in enumerate(junctions) for track in junction[1 - side]}
            for junction in junctions:
                for size in range(2, len(junction[side]) + 1):
                    for tracks in combinations(junction[side], size):
                        going_on = [track for track in tracks if track in far]
                        limit = max((reach[track] for track in going_on), default=math.inf)
                        if len({far[track] for track in going_on}) <= 1 and reach[list(tracks)].max() <= limit:
                            sets.add(tracks)
        return sorted(sets)

    def edge_cost(self) -> float:
        """E = 2 * ceil(0.3 quantile of the tracks' lengths) * ceil(0.99 quantile of their links on one side)."""
        size = len(self.first)
        links = np.maximum(np.bincount(self.before, minlength=size), np.bincount(self.after, minlength=size))
        length = np.quantile(self.last - self.first + 1, 0.3)
        return 2 * math.ceil(length) * math.ceil(np.quantile(np.maximum(links, 1), 0.99))

    def program(self, sets: list[tuple[int, ...]], daughters: int) -> Program:
        """Columns: a cut for each edge, the further tracks split from each track, a merge for each of `sets`.

        With P and S the tracks before and after a junction, and dP, dS their net gain by splits and merges:

            |P| + dP - cuts <= |S| + dS                    (3.29)
            |S| + dS - cuts <= daughters * |P| + dP        (3.30)
        """
        edges, size = len(self.before), len(self.first)
        within = defaultdict(list)
        for number, tracks in enumerate(sets):
            for track in tracks:
                within[track].append(edges + size + number)
        rows: list[tuple[dict[int, int], int]] = [(dict.fromkeys(merges, 1), 1) for merges in within.values()]  # 3.31

        for before, after, links in self.junctions():
            growth: dict[int, int] = defaultdict(int)  # dP - dS
            for sign, tracks_here, end in ((1, before, self.before), (-1, after, self.after)):
                for track in tracks_here:
                    growth[edges + track] += sign
                for merge in {merge for track in tracks_here for merge in within.get(track, ())}:
                    joined = [link for link in links if end[link] in sets[merge - edges - size]]
                    growth[merge] -= sign * (len(set(end[joined])) - 1)
                    if len(tracks_here) > 1:  # 3.32: merged tracks lose all their edges here, or none
                        for one, other in combinations(joined, 2):
                            rows += [({one: 1, other: -1, merge: 1}, 1), ({one: -1, other: 1, merge: 1}, 1)]
            cuts = dict.fromkeys(links, -1)
            rows.append((growth | cuts, len(after) - len(before)))
            rows.append(({key: -gain for key, gain in growth.items()} | cuts, daughters * len(before) - len(after)))

        spans = [(len(r) - 1) * (self.last[list(r)].max() - self.first[list(r)].min() + 1) for r in sets]
        cost = 1.0 + np.concatenate([np.full(edges, self.edge_cost()), self.last - self.first + 1, spans])  # 3.35
        most = np.concatenate([np.ones(edges), np.full(size, MOST_CELLS - 1), np.ones(len(sets))])
        entries = [(row, *entry) for row, (terms, _) in enumerate(rows) for entry in terms.items() if entry[1]]
        row, column, value = np.array(entries, int).reshape(-1, 3).T
        return Program(cost, most, row, column, value, np.array([limit for _, limit in rows], float))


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
    sets, edges = tangle.mergeable(), len(tangle.before)
    program = tangle.program(sets, daughters)
    cut_everything = (np.arange(len(program.cost)) < edges).astype(int)
    cut, split, merged = np.split(
        solver.minimise(program, lambda x: program.retreat(x, cut_everything)), [edges, edges + len(heads)]
    )
    group = np.arange(len(heads))
    for number in np.flatnonzero(merged):
        group[list(sets[number])] = sets[number][0]
    stays = plain.copy()
    stays[~plain] = cut == 0
    return group[track], 1 + np.bincount(group, split).astype(int)[group[track]], stays
