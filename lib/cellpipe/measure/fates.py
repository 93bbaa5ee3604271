"""How each track begins and ends, and where it stands in its family."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from cellpipe.base.groups import roots, take
from cellpipe.measure.border import near_exit
from cellpipe.model import Lineage, Sequence


class Origin(StrEnum):
    """How a track begins."""

    MOVIE_STARTS = "movie_starts"
    BORN = "born"
    ENTERS = "enters"  # at the edge of the view
    APPEARS = "appears"  # anywhere else
    GAP = "gap"  # the cell was there before, and was missed in some frames
    RELABELLED = "relabelled"  # the only child of a track that ends in the frame before: perhaps a daughter


class Fate(StrEnum):
    """How a track ends."""

    MOVIE_ENDS = "movie_ends"
    DIVIDES = "divides"
    LEAVES = "leaves"
    VANISHES = "vanishes"
    GAP = "gap"
    RELABELLED = "relabelled"


@dataclass(frozen=True, eq=False)
class Fates:
    """A row for each track, in the order of the labels.

    Attributes
    ----------
    origin, fate
        The values of `Origin` and `Fate`.
    cell
        The label that the cell had before its first gap.
    root
        The label of the lineage's first track.
    generation
        The number of divisions since the root.
    cycle
        The frame numbers from the cell's first frame to the one after its last; NaN unless it was born and divides.
        Of a cell with gaps, only the track that divides has it, so that no cycle is counted twice.
    """

    origin: np.ndarray
    fate: np.ndarray
    cell: np.ndarray
    root: np.ndarray
    generation: np.ndarray
    cycle: np.ndarray

    @classmethod
    def of(cls, sequence: Sequence, lineage: Lineage, margin: int = 0) -> "Fates":
        """`margin` is the number of pixels along the sides that count as out of view."""
        tracks = lineage.tracks
        first_frame = sequence.objects.frame[tracks.first]
        last_frame = sequence.objects.frame[tracks.last]
        at_edge = near_exit(sequence, margin)

        has_parent = tracks.parent >= 0
        children = np.bincount(tracks.parent[has_parent], minlength=len(tracks))
        born = take(children, tracks.parent, 0) > 1
        after_gap = has_parent & ~born & (first_frame > last_frame[tracks.parent] + 1)
        before_gap = np.isin(np.arange(len(tracks)), tracks.parent[after_gap])
        origins = {
            Origin.BORN: born,
            Origin.GAP: after_gap,
            Origin.RELABELLED: has_parent,
            Origin.MOVIE_STARTS: first_frame == 0,
            Origin.ENTERS: at_edge[tracks.first],
        }
        fates = {
            Fate.DIVIDES: children > 1,
            Fate.GAP: before_gap,
            Fate.RELABELLED: children == 1,
            Fate.MOVIE_ENDS: last_frame == sequence.grid.frames - 1,
            Fate.LEAVES: at_edge[tracks.last],
        }

        first_track = roots(np.where(after_gap, tracks.parent, -1))
        frames_lived = last_frame - first_frame[first_track] + 1
        whole_cycle = born[first_track] & (children > 1)
        return cls(
            origin=_first_that_holds(origins, Origin.APPEARS),
            fate=_first_that_holds(fates, Fate.VANISHES),
            cell=tracks.label[first_track],
            root=tracks.label[roots(tracks.parent)],
            generation=_sum_over_ancestors(born.astype(int), tracks.parent),
            cycle=np.where(whole_cycle, frames_lived * sequence.grid.numbers.step, np.nan),
        )


def _first_that_holds(cases: dict[Origin, np.ndarray] | dict[Fate, np.ndarray], otherwise: StrEnum) -> np.ndarray:
    return np.select(list(cases.values()), [case.value for case in cases], otherwise.value)


def _sum_over_ancestors(value: np.ndarray, parent: np.ndarray) -> np.ndarray:
    """Each node's value plus those of all its ancestors. Each round doubles the generations that are covered."""
    while (parent >= 0).any():
        value = value + take(value, parent, 0)
        parent = take(parent, parent)
    return value
