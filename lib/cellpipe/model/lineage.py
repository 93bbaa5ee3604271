"""Who descends from whom."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from cellpipe.base.groups import roots, take

CORRECTED = "corrected"  # a column of booleans: a person fixed this link


@dataclass(frozen=True, eq=False)
class Lineage:
    """A forest over the objects.

    Attributes
    ----------
    parent : each object's predecessor in an earlier frame, or -1.
    track : each object's label in the challenge's sense. It changes at a division and after a gap, and may
        change elsewhere: the challenge scores a new label with one child differently from a continued one.
    columns : values about each object's link to its parent, NaN or False where there is none.
    """

    parent: np.ndarray
    track: np.ndarray
    columns: dict[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def from_parents(cls, parent: np.ndarray, frame: np.ndarray, **columns: np.ndarray) -> "Lineage":
        """Label the tracks from 1, in the order in which they start.

        >>> Lineage.from_parents(np.array([-1, 0, 1, 1]), np.array([0, 1, 2, 2])).track
        array([1, 1, 2, 3])
        """
        children = np.bincount(parent[parent >= 0], minlength=len(parent))
        goes_on = (parent >= 0) & (children[parent] == 1) & (frame == frame[parent] + 1)
        return cls(parent, np.cumsum(~goes_on)[roots(np.where(goes_on, parent, -1))], columns)

    @cached_property
    def children(self) -> np.ndarray:
        """The number of each object's children."""
        return np.bincount(self.parent[self.parent >= 0], minlength=len(self.parent))

    @property
    def divisions(self) -> int:
        return int(np.count_nonzero(self.children > 1))

    @cached_property
    def tracks(self) -> "Tracks":
        labels, first, index, length = np.unique(self.track, return_index=True, return_inverse=True, return_counts=True)
        last = np.zeros(len(labels), int)
        last[index] = np.arange(len(index))
        return Tracks(labels, index, first, last, length, take(index, self.parent[first]))

    @cached_property
    def cell(self) -> np.ndarray:
        """The first object of each object's cell: its tracks joined over every link that is no division."""
        return roots(np.where(self.children[self.parent] == 1, self.parent, -1))

    def table(self, number: np.ndarray) -> np.ndarray:
        """The challenge's rows (label, first frame, last frame, parent label or 0), given each object's frame."""
        tracks = self.tracks
        columns = [tracks.label, number[tracks.first], number[tracks.last], take(tracks.label, tracks.parent, 0)]
        return np.stack(columns, axis=1)


@dataclass(frozen=True, eq=False)
class Tracks:
    """A lineage seen track by track, in the order of the labels. `index` gives each object's track."""

    label: np.ndarray
    index: np.ndarray
    first: np.ndarray
    last: np.ndarray
    length: np.ndarray
    parent: np.ndarray

    def __len__(self) -> int:
        return len(self.label)
