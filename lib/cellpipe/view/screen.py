"""A movie as it is shown: projected along z, binned, and on one brightness scale."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cellpipe.base.groups import spread
from cellpipe.model import Runs, Sequence
from cellpipe.model.runs import coordinates

Image = Callable[[int], np.ndarray]
_GREYS = (255 * np.linspace(0, 1, 1024) ** 0.75).astype(np.uint8)


@dataclass(frozen=True, eq=False)
class Screen:
    """One of its pixels covers `shrink` × `shrink` of the movie's."""

    sequence: Sequence
    image: Image | None
    shrink: int = 1

    @classmethod
    def within(cls, side: int, sequence: Sequence, image: Image | None) -> "Screen":
        return cls(sequence, image, -(-max(sequence.grid.shape[-2:]) // side))

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(-(-side // self.shrink) for side in self.sequence.grid.shape[-2:])

    @property
    def samples(self) -> list[int]:
        """A few frames from all over the movie."""
        return spread(0, self.sequence.grid.frames, 5)

    def placed(self, centroid: np.ndarray) -> np.ndarray:
        """The (y, x) of centroids, where the first pixel reaches from 0 to 1."""
        return (centroid[..., -2:] + 0.5) / self.shrink

    def owners(self, t: int) -> np.ndarray:
        """Frame `t` with each object's place in it, from 1. In 3D, small objects lie in front."""
        objects, first = self.sequence.objects, self.sequence.objects.bounds[t]
        runs = objects.runs.rows(slice(*objects.runs.start.searchsorted(np.array([t, t + 1]) * objects.grid.voxels)))
        *_, y, x = coordinates(runs.start, objects.grid)
        left, right = x // self.shrink, (x + runs.length - 1) // self.shrink + 1
        runs = Runs(y // self.shrink * self.shape[1] + left, right - left, runs.owner).rows(y % self.shrink == 0)
        index, owner = runs.rows(np.argsort(-objects.area[runs.owner], kind="stable")).pixels()
        shown = np.zeros(self.shape, np.int32)
        shown.reshape(-1)[index] = owner - first + 1
        return shown

    def _binned(self, t: int) -> np.ndarray:
        assert self.image is not None
        raw = self.image(t)
        flat = np.nan_to_num(raw.reshape(-1, *raw.shape[-2:]).max(axis=0).astype(np.float32), posinf=0, neginf=0)
        flat = np.pad(flat, [(0, -side % self.shrink) for side in flat.shape], "edge")
        steps = range(self.shrink)
        return np.sum([flat[y :: self.shrink, x :: self.shrink] for y in steps for x in steps], axis=0)

    @cached_property
    def _range(self) -> np.ndarray:
        return np.percentile([self._binned(t)[::2, ::2] for t in self.samples], [0.1, 99.9]).astype(np.float32)

    def picture(self, t: int) -> np.ndarray:
        """Frame `t` in 8 bits, with its dark end lifted; black without images."""
        if self.image is None:
            return np.zeros(self.shape, np.uint8)
        low, high = self._range
        return _GREYS[np.clip((self._binned(t) - low) * (1023 / (high - low or 1)), 0, 1023).astype(np.uint16)]
