"""Adding the best track again and again (Magnusson et al., 2015).

Which cell in a region goes where changes no score, so a solution is only counts: of cells in each region, of uses of
each link, and of appearances, disappearances and divisions. A division is two links and one count at the mother.

Between two frames, a new track either follows an event, or swaps: it follows one event to a region, takes the place
of a cell that came there by another, and goes on from where that cell came from. Taking the maximum after each of
those three moves covers all the swaps without listing them. After a track is added, values are worked out again only
as far as they change.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cellpipe.link.viterbi.passes import add_tracks

FIRST_CELL, SECOND_CELL, FURTHER_CELL = range(3)  # the columns of `Gains.count`


@dataclass(frozen=True, eq=False)
class Gains:
    """What each event adds to the score; minus infinity forbids it. Repeating an event gains no more than 0.

    Attributes
    ----------
    bounds : the regions of frame t are ``bounds[t]:bounds[t + 1]``.
    source, target, move : the links, sorted by source. Their gains are at most 0.
    count : for each region, the gain of its first cell, its second, and each further one.
    """

    bounds: np.ndarray
    source: np.ndarray
    target: np.ndarray
    move: np.ndarray
    count: np.ndarray
    appear: np.ndarray
    vanish: np.ndarray
    divide: np.ndarray


class Solution(NamedTuple):
    """How often each event is used, and what each added track gained."""

    cells: np.ndarray
    moves: np.ndarray
    appear: np.ndarray
    vanish: np.ndarray
    divide: np.ndarray
    history: np.ndarray


def solve(gains: Gains, most: int = 2**62) -> Solution:
    """Add tracks until none gains anything, or until there are `most`."""
    regions = np.arange(len(gains.count) + 1)
    by_target = np.argsort(gains.target, kind="stable")
    first_out = np.searchsorted(gains.source, regions)
    first_in = np.searchsorted(gains.target[by_target], regions)
    graph = gains.bounds, gains.source, gains.target, by_target, first_out, first_in
    arguments: list[Any] = [np.ascontiguousarray(each, np.int64) for each in graph]
    arguments += [np.ascontiguousarray(each, float) for each in (gains.move, gains.count)]
    arguments += [np.stack([gains.appear, gains.vanish, gains.divide]).astype(float), most]
    cells, moves, (appear, vanish, divide), history = add_tracks(*arguments)
    return Solution(cells, moves, appear, vanish, divide, history)
