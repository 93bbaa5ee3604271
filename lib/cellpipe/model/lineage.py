"""Who descends from whom."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from cellpipe.base.groups import heads, roots, take

CORRECTED = "corrected"  # a column of booleans: a person fixed this link


@dataclass(frozen=True, eq=False)
class Lineage:
    """A forest over the objects.

    Attributes
    ----------
    parent
        Each object's predecessor in an earlier frame, or -1.
    track
        Each object's label in the challenge's sense. It changes at a division and after a gap, and may change
        elsewhere: the challenge scores a new label with one child differently from a continued one.
    columns
        Values about each object's link to its parent; NaN or False where there is none.
    """

    parent: np.ndarray
    track: np.ndarray
    columns: dict[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def from_parents(cls, parent: np.ndarray, frame: np.ndarray, **columns: np.ndarray) -> "Lineage":
        """Label the tracks from 1, in the order in which they start.

        Parameters
        ----------
        parent, frame
            Each object's predecessor or -1, and the index of its frame.

        Examples
        --------
        >>> Lineage.from_parents(np.array([-1, 0, 1, 1]), np.array([0, 1, 2, 2])).track
        array([1, 1, 2, 3])
        """
        continues = _may_continue(parent, frame)
        first_of_track = roots(np.where(continues, parent, -1))
        return cls(parent, np.cumsum(~continues)[first_of_track], columns)

    @classmethod
    def from_labels(cls, parent: np.ndarray, frame: np.ndarray, label: np.ndarray, **columns: np.ndarray) -> "Lineage":
        """Label the tracks as `label` does, as far as the challenge's rules allow.

        Where one label would cover several tracks, the first keeps it. The others, and those labelled 0, get new ones.

        Examples
        --------
        >>> Lineage.from_labels(np.array([-1, 0, 1]), np.array([0, 1, 3]), np.array([7, 7, 7])).track
        array([7, 7, 8])
        """
        continues = _may_continue(parent, frame) & (label == label[parent])
        return cls(parent, _one_label_each(label, np.where(continues, parent, -1)), columns)

    @cached_property
    def children(self) -> np.ndarray:
        """The number of each object's children."""
        return _count_children(self.parent)

    @property
    def divisions(self) -> int:
        return int(np.count_nonzero(self.children > 1))

    @property
    def corrected(self) -> np.ndarray:
        """Marks the objects whose link to their parent was fixed by a person."""
        return self.columns.get(CORRECTED, np.zeros(len(self.parent), bool))

    @cached_property
    def tracks(self) -> "Tracks":
        label, first, index, length = np.unique(self.track, return_index=True, return_inverse=True, return_counts=True)
        last = np.zeros(len(label), int)
        last[index] = np.arange(len(index))  # of repeated assignments, the last one holds
        return Tracks(label, index, first, last, length, take(index, self.parent[first]))

    @cached_property
    def cell(self) -> np.ndarray:
        """The first object of each object's cell: its tracks joined over every link that is no division."""
        return roots(np.where(self.children[self.parent] == 1, self.parent, -1))

    def table(self, number: np.ndarray) -> np.ndarray:
        """The challenge's rows (label, first frame, last frame, parent label or 0), given each object's frame."""
        tracks = self.tracks
        return np.stack([tracks.label, number[tracks.first], number[tracks.last], tracks.parent_label], axis=1)

    def select(self, keep: np.ndarray, bridge: bool = False) -> "Lineage":
        """The lineage of the objects marked in `keep`.

        Links to the others are cut or, with `bridge`, go to the nearest kept ancestor. Tracks keep their labels;
        one that is cut gets a new label for each later part.
        """
        ancestor = self.parent
        if bridge:
            ancestor = take(roots(np.where(keep, -1, self.parent)), self.parent)
        new_index = np.where(keep, np.cumsum(keep) - 1, -1)
        parent = take(new_index, ancestor)[keep]
        label = self.track[keep]
        continues = take(label, parent, 0) == label
        track = _one_label_each(label, np.where(continues, parent, -1), int(self.track.max(initial=0)))
        same_link = (parent >= 0) & (ancestor == self.parent)[keep]
        columns = {name: only_on(same_link, column[keep]) for name, column in self.columns.items()}
        return Lineage(parent, track, columns)

    def stretch(self, first: int, stop: int) -> "Lineage":
        """The lineage of the objects from `first` up to `stop`, which fill whole frames. Tracks keep their labels."""
        parent = np.maximum(self.parent[first:stop] - first, -1)
        columns = {name: only_on(parent >= 0, column[first:stop]) for name, column in self.columns.items()}
        return Lineage(parent, self.track[first:stop], columns)


@dataclass(frozen=True, eq=False)
class Tracks:
    """A lineage seen track by track, in the order of the labels.

    Attributes
    ----------
    index
        Each object's track. All others have a row for each track.
    first, last
        Its first and last object.
    length
        Its number of objects.
    parent
        The track that it comes from, or -1.
    """

    label: np.ndarray
    index: np.ndarray
    first: np.ndarray
    last: np.ndarray
    length: np.ndarray
    parent: np.ndarray

    def __len__(self) -> int:
        return len(self.label)

    @property
    def parent_label(self) -> np.ndarray:
        """The label of the track that each one comes from, or 0."""
        return take(self.label, self.parent, 0)


def only_on(links: np.ndarray, column: np.ndarray) -> np.ndarray:
    """A column of a lineage, with NaN or False in the rows that `links` does not mark."""
    return column & links if column.dtype == bool else np.where(links, column, np.nan)


def link_column(size: int, child: np.ndarray, values: np.ndarray) -> np.ndarray:
    """A column for a lineage of `size` objects, from the `values` of the links to the objects `child`."""
    column = np.zeros(size, bool) if values.dtype == bool else np.full(size, np.nan, np.float32)
    column[child] = values
    return column


def _count_children(parent: np.ndarray) -> np.ndarray:
    return np.bincount(parent[parent >= 0], minlength=len(parent))


def _may_continue(parent: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """Marks the objects that are their parent's only child, in the very next frame."""
    return (parent >= 0) & (_count_children(parent)[parent] == 1) & (frame == frame[parent] + 1)


def _one_label_each(label: np.ndarray, previous: np.ndarray, highest: int = 0) -> np.ndarray:
    """Labels for the tracks that `previous` chains together. New ones count on from `highest` and all of `label`."""
    firsts = np.flatnonzero(previous < 0)
    firsts = firsts[np.argsort(label[firsts], kind="stable")]
    needs_new = np.sort(firsts[~heads(label[firsts]) | (label[firsts] == 0)])
    track = label.copy()
    track[needs_new] = label.max(initial=highest) + 1 + np.arange(len(needs_new))
    return track[roots(previous)]
