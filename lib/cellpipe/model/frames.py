"""A label movie that is painted only where it is looked at."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from cellpipe.model.objects import Objects


@dataclass(frozen=True, eq=False)
class Frames:
    """A read-only (t, [z,] y, x) array with each object's `value` on its pixels.

    It takes whole numbers and slices as an array does, so napari, Dask and `numpy.asarray` accept it.
    """

    objects: Objects
    value: np.ndarray

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.objects.grid.frames, *self.objects.grid.shape)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def dtype(self) -> np.dtype:
        return self.value.dtype

    def __repr__(self) -> str:
        return f"Frames(shape={self.shape}, dtype={self.dtype})"

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self.objects.paint(self.value, t) for t in range(len(self)))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)

    def __getitem__(self, key: Any) -> np.ndarray:
        key = key if isinstance(key, tuple) else (key,)
        if not all(isinstance(part, int | np.integer | slice) for part in key) or not key:
            return self[:][key]
        frames = np.arange(len(self))[key[0]]
        within = key[1:]
        if frames.ndim == 0:
            return self.objects.paint(self.value, int(frames))[within]
        part_shape = np.broadcast_to(0, self.shape[1:])[within].shape
        result = np.empty((len(frames), *part_shape), self.dtype)
        for row, t in enumerate(frames.tolist()):
            result[row] = self.objects.paint(self.value, t)[within]
        return result
