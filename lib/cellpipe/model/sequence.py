"""A movie's masks with their labels, and their lineage where there is one."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cellpipe import InputError
from cellpipe.model.grid import MAX_OBJECTS, Grid
from cellpipe.model.lineage import Lineage
from cellpipe.model.objects import Objects
from cellpipe.model.runs import Runs, encode


@dataclass(frozen=True, eq=False)
class Sequence:
    """What tools read and write.

    Attributes
    ----------
    given_labels : the objects' values in the label images, for a sequence without lineage.
    history : the command lines that made it, oldest first.
    """

    objects: Objects
    lineage: Lineage | None = None
    given_labels: np.ndarray | None = None
    history: tuple[str, ...] = ()

    @classmethod
    def from_runs(cls, grid: Grid, images: Iterable[Runs]) -> "Sequence":
        """Collect the runs of label images, owned by their labels. An object is one label in one image."""
        tables, labels, count = [], [np.zeros(0, np.int64)], 0
        for runs in images:
            values, owner = np.unique(runs.owner, return_inverse=True)
            if len(values) > MAX_OBJECTS:
                number = grid.numbers[runs.start[0] // grid.voxels]
                raise InputError(f"frame {number} has {len(values):,} objects, past the limit of {MAX_OBJECTS:,}")
            tables.append(runs._replace(owner=(owner + count).astype(np.int32)))
            labels.append(values)
            count += len(values)
        objects, origin = Objects.from_runs(grid, Runs.concatenate(tables))
        return cls(objects, given_labels=np.concatenate(labels)[origin])

    @classmethod
    def from_array(cls, masks: np.ndarray, spacing: tuple[float, ...] = ()) -> "Sequence":
        """The objects of a (t, [z,] y, x) label array.

        >>> Sequence.from_array(np.array([[[7, 7, 0, 2]], [[0, 7, 0, 0]]])).objects.area
        array([2, 1, 1])
        """
        grid = Grid(masks.shape[1:], range(len(masks)), spacing)
        return cls.from_runs(grid, (encode(frame, t * grid.voxels) for t, frame in enumerate(masks)))

    @property
    def grid(self) -> Grid:
        return self.objects.grid

    @cached_property
    def labels(self) -> np.ndarray:
        """Each object's value in the label images: its track, else its given label, else from 1 in every frame."""
        if self.lineage is not None:
            return self.lineage.track
        if self.given_labels is not None:
            return self.given_labels
        return np.arange(len(self.objects)) - self.objects.bounds[self.objects.frame] + 1

    @property
    def numbers(self) -> np.ndarray:
        """Each object's frame number."""
        return np.asarray(self.grid.numbers)[self.objects.frame]

    def to_array(self) -> np.ndarray:
        """The (t, [z,] y, x) label array."""
        return np.stack([self.objects.paint(self.labels, t) for t in range(self.grid.frames)])

    def within(self, highest: int) -> "Sequence":
        """This sequence, with labels renumbered in the same order if one passes `highest`. They may still pass it."""
        if self.labels.max(initial=0) <= highest:
            return self
        packed = np.unique(self.labels, return_inverse=True)[1] + 1
        if self.lineage is not None:
            return replace(self, lineage=replace(self.lineage, track=packed))
        return replace(self, given_labels=packed if packed.max() <= highest else None)
