"""The motion that a segmenter has predicted for its objects (`MOTION`)."""

from dataclasses import dataclass

import numpy as np

from cellpipe.base.groups import total
from cellpipe.base.neighbours import Finder
from cellpipe.model import Objects
from cellpipe.model.objects import MOTION


@dataclass(frozen=True, eq=False)
class Predicted:
    """The links `source` -> `target` that the prediction points along.

    `step` is each object's move to the next frame, in voxel widths: the mean over those that point at it, else NaN.
    """

    source: np.ndarray
    target: np.ndarray
    step: np.ndarray

    @classmethod
    def of(cls, objects: Objects) -> "Predicted":
        size, back = len(objects), objects.columns.get(MOTION)
        if back is None:
            return cls(np.zeros(0, int), np.zeros(0, int), np.broadcast_to(np.nan, (size, objects.grid.ndim)))
        back = back * objects.grid.scale
        near, distance = Finder(objects.position, objects.frame).nearest(objects.position + back, objects.frame - 1, 1)
        target = np.flatnonzero(distance[:, 0] < 1.5 * objects.radius[near[:, 0]])
        source = near[target, 0]
        count = np.bincount(source, minlength=size)[:, None]
        return cls(source, target, -total(source, back[target], size) / np.where(count, count, np.nan))

    def moves(self, otherwise: np.ndarray) -> np.ndarray:
        """`step`, with the rows of `otherwise` where nothing is predicted."""
        return np.where(np.isnan(self.step), otherwise, self.step) if len(self.source) else otherwise
