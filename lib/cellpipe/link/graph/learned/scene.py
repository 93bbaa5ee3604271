"""The objects as the networks see them: in units of the movie's own cell size and step."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cellpipe.base.groups import rank, take
from cellpipe.base.neighbours import Finder
from cellpipe.link.graph.learned.network import table
from cellpipe.link.predicted import Predicted
from cellpipe.model import Objects

NEIGHBOURS = 5


def log(values: np.ndarray, floor: float = 0.02) -> np.ndarray:
    """A logarithm for ratios that may be 0."""
    return np.log(values.astype(np.float32) + np.float32(floor))


def trend(frame: np.ndarray, value: np.ndarray, frames: int) -> np.ndarray:
    """For each frame, the mean of `value` over the nearby frames, drawn toward the movie's mean where data is thin."""
    sums, counts = np.bincount(frame, value, frames), np.bincount(frame, minlength=frames)
    kernel = np.exp(-np.abs(np.arange(-30, 31)) / 4)
    near_sums, near_counts = (np.convolve(amount, kernel)[30:-30] for amount in (sums, counts))
    return (near_sums + 20 * sums.sum() / max(counts.sum(), 1e-9)) / (near_counts + 20)


def outline(covariance: np.ndarray, radius: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A shape's stretch, as a tensor without trace, and how much less it fills than its ellipse (0 for an ellipse)."""
    ndim = covariance.shape[1]
    stretch = covariance / np.einsum("nii->n", covariance)[:, None, None] - np.eye(ndim) / ndim
    if ndim == 2:
        volume = covariance[:, 0, 0] * covariance[:, 1, 1] - covariance[:, 0, 1] ** 2
    else:
        volume = np.linalg.det(covariance)
    hollow = np.log(np.maximum(volume, 1e-9)) / 2 + ndim * np.log(np.sqrt(ndim + 2) / radius)
    return stretch.reshape(-1, ndim * ndim).astype(np.float32), log(np.maximum(hollow, 0), 0.01)


@dataclass(frozen=True, eq=False)
class Scene:
    """Objects, and the stage's offset in each frame."""

    objects: Objects
    stage: np.ndarray

    def __len__(self) -> int:
        return len(self.objects)

    @property
    def frame(self) -> np.ndarray:
        return self.objects.frame

    def trend(self, ids: np.ndarray, value: np.ndarray) -> np.ndarray:
        """For every object, the typical `value` of the objects `ids` around its time."""
        return trend(self.frame[ids], value, self.objects.grid.frames)[self.frame].astype(np.float32)

    @cached_property
    def place(self) -> np.ndarray:
        """Positions with the stage's jumps taken out."""
        return (self.objects.position - self.stage[self.frame]).astype(np.float32)

    @cached_property
    def predicted(self) -> Predicted:
        return Predicted.of(self.objects)

    @cached_property
    def area(self) -> np.ndarray:
        return self.objects.area.astype(np.float32)

    @cached_property
    def size(self) -> np.ndarray:
        """The logarithm of the area."""
        return np.log(self.area)

    @cached_property
    def radius(self) -> np.ndarray:
        return self.objects.radius.astype(np.float32)

    @cached_property
    def typical_radius(self) -> np.ndarray:
        """Around each object's time, without the specks and the largest clumps."""
        place = (rank(self.frame, self.radius) + 0.5) / np.diff(self.objects.bounds)[self.frame]
        ordinary = np.flatnonzero((place >= 0.25) & (place <= 0.9))
        return np.exp(self.trend(ordinary, np.log(self.radius[ordinary])))

    @cached_property
    def finder(self) -> Finder:
        return Finder(self.place, self.frame)

    @cached_property
    def neighbours(self) -> tuple[np.ndarray, np.ndarray]:
        index, distance = self.finder.around(NEIGHBOURS)
        return index.astype(np.int32), distance.astype(np.float32)

    @cached_property
    def reach(self) -> np.ndarray:
        """A distance from the centre that few of an object's pixels pass."""
        return 2.2 * np.sqrt(np.einsum("nii->n", self.objects.covariance)) + 1

    @cached_property
    def shape(self) -> tuple[np.ndarray, np.ndarray]:
        return outline(self.objects.covariance, self.objects.radius)

    @cached_property
    def precision(self) -> np.ndarray:
        return np.linalg.inv(self.objects.covariance).astype(np.float32)

    @cached_property
    def light(self) -> np.ndarray:
        """Brightness and contrast against the other objects of the frame; 0 without images."""
        if (intensity := self.objects.columns.get("intensity")) is None:
            return np.zeros((len(self), 2), np.float32)
        count = np.bincount(self.frame)[self.frame]
        mean, spread = intensity.T
        unit = np.median(spread) + 1e-6 * np.abs(mean).max() + 1e-30
        light = [np.arcsinh((mean - np.bincount(self.frame, mean)[self.frame] / count) / unit), log(spread / unit, 0.1)]
        return table(*light)

    @cached_property
    def looks(self) -> np.ndarray:
        """Features of each object on its own."""
        objects, grid, (stretch, hollow), everyone = self.objects, self.objects.grid, self.shape, np.arange(len(self))
        # Annotations and segmenters often stop short of the frame's sides, so measure to where cells are ever seen.
        flat = objects.position[:, -2:]
        margin = np.minimum(flat, (np.array(grid.shape[-2:]) - 1) * grid.scale[-2:] - flat)
        to_side = margin - min(margin.min(), 3 * float(self.typical_radius.mean())) * (len(self) > 200)
        half_width = 2 * np.sqrt(np.einsum("nii->ni", objects.covariance))[:, -2:]
        neighbour, distance = (column[:, 0] for column in self.neighbours)
        elongation = np.sqrt(np.einsum("ni,ni->n", stretch, stretch))
        return table(
            grid.ndim * np.log(self.radius / self.typical_radius),
            elongation,
            elongation - self.trend(everyone, elongation),
            hollow,
            hollow - self.trend(everyone, hollow),
            log(np.minimum(np.minimum(*to_side.T) / self.typical_radius, 8), 0.2),
            np.minimum(np.minimum(*(to_side / half_width).T), 2),
            log(np.minimum(distance / (self.radius + take(self.radius, neighbour, 0)), 4)),
            self.light,
        )
