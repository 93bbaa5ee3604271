"""The matching step (dissertation, 3.2.2): every object gets one event in and one event out.

The dissertation's coupled flow problem comes to this. Its source, sink, appearance and disappearance flows are
bookkeeping: an object that no chosen event enters appears, and one that none leaves vanishes.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from cellpipe.link.graph.constraints import Constraints
from cellpipe.solve import Program, Solver, pack

WINDOW = 64  # frames settled at a time
LOOKAHEAD = 16  # further frames that are solved with them, and again with the next window


@dataclass(frozen=True, eq=False)
class Events:
    """Events of one kind: row i leaves the objects ``sources[i]`` and enters ``targets[i]``.

    A move or a skip is 1 -> 1, a division 1 -> 2, a split 1 -> n and a merge n -> 1.
    """

    sources: np.ndarray
    targets: np.ndarray
    cost: np.ndarray

    @classmethod
    def moves(cls, source: np.ndarray, target: np.ndarray, cost: np.ndarray) -> "Events":
        return cls(source[:, None], target[:, None], cost)

    def rows(self, index: np.ndarray) -> "Events":
        return Events(self.sources[index], self.targets[index], self.cost[index])


def links_of(events: Iterable[Events]) -> tuple[np.ndarray, np.ndarray]:
    """The source and the target of every link that the events make."""
    ends = [np.stack(np.broadcast_arrays(kind.sources, kind.targets)).reshape(2, -1) for kind in events]
    source, target = np.concatenate(ends, axis=1)
    return source, target


def parents(events: Iterable[Events], size: int) -> np.ndarray:
    """Each object's parent, under events that each leave one object."""
    source, target = links_of(events)
    parent = np.full(size, -1)
    parent[target] = source
    return parent


def choose(
    events: list[Events],
    appear: np.ndarray,
    vanish: np.ndarray,
    frame: np.ndarray,
    solver: Solver,
    extra_cells: tuple[np.ndarray, np.ndarray] | None = None,
    constraints: Constraints | None = None,
) -> tuple[list[Events], np.ndarray]:
    """The cheapest consistent events.

        minimise  sum of cost[e] x[e]  +  appear @ (cells - entering)  +  vanish @ (cells - leaving)  +  extra costs
        with      entering <= cells,  leaving <= cells,  cells = 1 + chosen extras

    Parameters
    ----------
    appear, vanish
        For each object, the cost of a cell in it that no event enters, or that none leaves.
    frame
        Of each object.
    extra_cells
        Objects, each with the cost of holding one more cell. One that is listed twice may hold two more.
    constraints
        Each fixed link must be among the events as a move, and each two from one object as a division.

    Returns
    -------
    The chosen events of each kind, and the number of cells in each object.

    Examples
    --------
    >>> moves = Events.moves(np.array([0, 0]), np.array([1, 2]), np.array([1.0, 0.5]))
    >>> chosen, _ = choose([moves], np.ones(3), np.ones(3), np.array([0, 1, 1]), Solver())
    >>> parents(chosen, 3)
    array([-1, -1,  0])
    """
    size = len(frame)
    if constraints:
        events = [kind.rows(_obeys(kind, constraints, size)) for kind in events]
        appear = _forcing(events, appear, vanish, constraints)
    roomy, extra_cost = extra_cells or (np.zeros(0, int), np.zeros(0))

    # Rows 0..size count the events that leave an object, and the next `size` rows those that enter one.
    # An event takes a place in each of its rows, and an extra cell lends one in both rows of its object.
    places = [np.hstack([kind.sources, kind.targets + size]) for kind in events]
    places.append(np.column_stack([roomy, roomy + size]))
    first_column = np.cumsum([0, *map(len, places)])
    first_extra = first_column[-2]
    row = np.concatenate([place.ravel() for place in places])
    entries = np.concatenate([np.full(len(place), place.shape[1]) for place in places])
    column = np.repeat(np.arange(len(entries)), entries)
    value = np.where(column < first_extra, 1.0, -1.0)

    cost = np.concatenate([*(kind.cost for kind in events), extra_cost]).astype(float)
    cost -= np.bincount(column, value * np.append(vanish, appear)[row], len(cost))
    program = Program(cost, np.ones(len(cost)), row, column, value, np.ones(2 * size))

    frame_of_row = np.append(frame, np.maximum(frame - 1, 0))
    begins = np.full(len(cost), frame.max(initial=0))
    np.minimum.at(begins, column, frame_of_row[row])
    chosen = _in_windows(program, begins, solver)
    picked = [kind.rows(chosen[low:high]) for kind, (low, high) in zip(events, pairwise(first_column))]
    return picked, 1 + np.bincount(roomy[chosen[first_extra:]], minlength=size)


def _obeys(events: Events, constraints: Constraints, size: int) -> np.ndarray:
    """Mark the events whose links are all allowed, and that hold every fixed link of the objects that they leave."""
    source, target = np.broadcast_arrays(events.sources, events.targets)
    allowed = constraints.allows(source, target, size).all(axis=1)
    held = (constraints.fixed_parent(size)[target] == source).sum(axis=1)
    return allowed & (held == constraints.fixed_children(size)[events.sources].sum(axis=1))


def _forcing(events: list[Events], appear: np.ndarray, vanish: np.ndarray, constraints: Constraints) -> np.ndarray:
    """Costs of appearing under which every event with a fixed link is a gain.

    That forces the link. Only events that hold it are left at its two ends, and the plainest of them needs no other
    object. So any choice without the link could take that event too, and neither the solver nor its fallback stops
    while it can add a gain.
    """
    dearest_event = max(np.abs(kind.cost).max(initial=0) for kind in events)
    surcharge = 1 + dearest_event + np.abs(vanish).max() + np.abs(appear).max()
    return np.where(constraints.fixed_parent(len(appear)) >= 0, appear + surcharge, appear)


def _in_windows(program: Program, begins: np.ndarray, solver: Solver) -> np.ndarray:
    """Pack columns window by window, by the frame in which each `begins`. Earlier windows are never revised."""
    chosen = np.zeros(len(begins), bool)
    for start in range(0, int(begins.max(initial=0)) + 1, WINDOW):
        horizon = start + WINDOW + LOOKAHEAD
        free = (begins >= start) & (begins < horizon)
        chosen[free] = pack(program.part(free, chosen), solver)
        if not (begins >= horizon).any():
            break
        chosen[begins >= start + WINDOW] = False
    return chosen
