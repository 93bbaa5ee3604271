"""The matching step (dissertation, 3.2.2): every object gets one event in and one event out.

The dissertation's coupled flow problem comes to this. Its source, sink, appearance and disappearance flows are
bookkeeping: an object that no chosen event enters appears, and one that none leaves vanishes.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from cellpipe.base.groups import largest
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
) -> tuple[list[Events], np.ndarray]:
    """The cheapest consistent events of each kind, and the number of cells in each object.

        minimise  sum of cost[e] x[e]  +  appear @ (cells - entering)  +  vanish @ (cells - leaving)  +  extra costs
        with      entering <= cells,  leaving <= cells,  cells = 1 + chosen extras

    `appear` and `vanish` are costs for each object. `extra_cells` lists objects, each with the cost of holding
    one more cell.
    """
    size = len(frame)
    crowded, surcharge = extra_cells or (np.zeros(0, int), np.zeros(0))
    # Rows 0..size count the events that leave an object, and the next `size` rows those that enter one.
    places = [np.hstack([kind.sources, kind.targets + size]) for kind in events]
    places.append(np.column_stack([crowded, crowded + size]))
    first = np.cumsum([0, *map(len, places)])
    row = np.concatenate([place.ravel() for place in places])
    column = np.concatenate([np.repeat(at + np.arange(len(p)), p.shape[1]) for at, p in zip(first, places)])
    value = np.where(column < first[-2], 1.0, -1.0)
    cost = np.concatenate([*(kind.cost for kind in events), surcharge]).astype(float)
    cost -= np.bincount(column, value * np.append(vanish, appear)[row], len(cost))
    program = Program(cost, np.ones(len(cost)), row, column, value, np.ones(2 * size))
    begins = -largest(column, -np.append(frame, np.maximum(frame - 1, 0))[row], len(cost), -(2**62))
    chosen = _in_windows(program, begins, solver)
    picked = [kind.rows(chosen[low:high]) for kind, low, high in zip(events, first, first[1:])]
    return picked, 1 + np.bincount(crowded[chosen[first[-2] :]], minlength=size)


def _in_windows(program: Program, begins: np.ndarray, solver: Solver) -> np.ndarray:
    """Pack columns window by window, by the frame in which each `begins`. Earlier windows are never revised."""
    chosen = np.zeros(len(begins), bool)
    for start in range(0, int(begins.max(initial=0)) + 1, WINDOW):
        free = (begins >= start) & (begins < start + WINDOW + LOOKAHEAD)
        chosen[free] = pack(program.part(free, chosen), solver)
        if not (begins >= start + WINDOW + LOOKAHEAD).any():
            break
        chosen[begins >= start + WINDOW] = False
    return chosen
