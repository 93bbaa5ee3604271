"""What an image shows on both sides of its regions' outlines."""

from typing import NamedTuple

import numpy as np


class Outline(NamedTuple):
    """The faces between a region's voxel and another label, along y and x. The frame's sides have none.

    Attributes
    ----------
    owner : the region's label.
    free : whether the other label is the background.
    inner : the flat index of the region's voxel.
    step : from there to the other voxel, as a flat index.
    room_inside, room_outside : the steps that fit in the frame, from `inner` backwards and forwards.
    """

    owner: np.ndarray
    free: np.ndarray
    inner: np.ndarray
    step: np.ndarray
    room_inside: np.ndarray
    room_outside: np.ndarray

    @classmethod
    def of(cls, labels: np.ndarray) -> "Outline":
        flat = labels.reshape(-1)
        height, width = labels.shape[-2:]
        parts = []
        for stride, size in ((1, width), (width, height)):
            first = np.flatnonzero(flat[:-stride] != flat[stride:])
            first = first[first // stride % size < size - 1]
            for inner, step in ((first, stride), (first + stride, -stride)):
                inner = inner[flat[inner] != 0]
                before = inner // stride % size
                after = size - 1 - before
                rooms = (before, after) if step > 0 else (after, before)
                parts.append((flat[inner], flat[inner + step] == 0, inner, np.full(len(inner), step), *rooms))
        return cls(*map(np.concatenate, zip(*parts)))

    def inside(self, image: np.ndarray, depth: int) -> np.ndarray:
        """The image `depth` voxels inside each face, from 1."""
        return image.reshape(-1)[self.inner - np.minimum(depth - 1, self.room_inside) * self.step]

    def outside(self, image: np.ndarray, depth: int) -> np.ndarray:
        """The image `depth` voxels outside each face, from 1."""
        return image.reshape(-1)[self.inner + np.minimum(depth, self.room_outside) * self.step]

    def mean(self, values: np.ndarray, regions: int, counted: np.ndarray | slice = slice(None)) -> np.ndarray:
        """For each label below `regions`, the mean of the values of its `counted` faces; NaN if it has none."""
        faces = np.bincount(self.owner[counted], minlength=regions)
        return np.bincount(self.owner[counted], values[counted], regions) / np.where(faces, faces, np.nan)

    def contrast(self, image: np.ndarray, depth: int, regions: int) -> np.ndarray:
        """For each label below `regions`, how far the image falls across its border with the background."""
        return self.mean(self.inside(image, depth) - self.outside(image, depth), regions, self.free)
