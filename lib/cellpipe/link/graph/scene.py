"""The measurements of a movie's objects that stages and features share. Lengths are in voxel widths."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cellpipe.base.groups import rank
from cellpipe.base.neighbours import Finder
from cellpipe.link.graph.features.scales import soft_log
from cellpipe.link.graph.features.table import Rows
from cellpipe.link.graph.statistics import Statistics
from cellpipe.link.predicted import Predicted
from cellpipe.model import Objects

INTENSITY = "intensity"  # an object column: the mean and the standard deviation of the image over the mask
CURRENT = "current"  # an object column: the step, in voxel widths, by which a steady current carries it

NEIGHBOURS = 5  # of each object: about the first ring in a dense field
ORDINARY_SIZES = (0.25, 0.9)  # quantiles of a frame's radii; specks lie below, and clumps above
REACH = 2.2  # root mean square distances from the centre; a disc ends at 1.4, and a thin rod at 1.7
HOLLOWNESS_FLOOR = 0.01  # ellipses drawn in pixels differ by about this much
CONTRAST_FLOOR = 0.1  # in the movie's typical spreads of intensity

TREND_DECAY = 4  # frames over which an object's weight in a trend falls to 1/e
TREND_REACH = 30  # frames, past which that weight is nothing
TREND_PRIOR = 20  # the movie's mean counts as this many objects


def trend(frame: np.ndarray, value: np.ndarray, frames: int) -> np.ndarray:
    """For each frame, the mean of `value` over the nearby frames, drawn toward the movie's mean where data is thin."""
    sums = np.bincount(frame, value, frames)
    counts = np.bincount(frame, minlength=frames)
    kernel = np.exp(-np.abs(np.arange(-TREND_REACH, TREND_REACH + 1)) / TREND_DECAY)
    near_sums = np.convolve(sums, kernel)[TREND_REACH:-TREND_REACH]
    near_counts = np.convolve(counts, kernel)[TREND_REACH:-TREND_REACH]
    movie_mean = sums.sum() / max(len(frame), 1)
    return (near_sums + TREND_PRIOR * movie_mean) / (near_counts + TREND_PRIOR)


class Shape(NamedTuple):
    """Shapes without their size.

    Attributes
    ----------
    stretch
        The covariance over its trace, less that of a ball, flattened: 0 for a ball.
    hollowness
        The logarithm of how much less the mask fills than the ellipse with its covariance.
    """

    stretch: np.ndarray
    hollowness: np.ndarray

    @classmethod
    def of(cls, covariance: np.ndarray, radius: np.ndarray) -> "Shape":
        ndim = covariance.shape[1]
        stretch = covariance / np.einsum("nii->n", covariance)[:, None, None] - np.eye(ndim) / ndim
        if ndim == 2:  # several times faster than the general routine
            determinant = covariance[:, 0, 0] * covariance[:, 1, 1] - covariance[:, 0, 1] ** 2
        else:
            determinant = np.linalg.det(covariance)
        # An ellipse's half axes are sqrt(ndim + 2) standard deviations long.
        log_excess = np.log(np.maximum(determinant, 1e-9)) / 2 + ndim * np.log(np.sqrt(ndim + 2) / radius)
        hollowness = soft_log(np.maximum(log_excess, 0), HOLLOWNESS_FLOOR)
        return cls(stretch.reshape(-1, ndim * ndim).astype(np.float32), hollowness)


class Neighbours(NamedTuple):
    """Each object's nearest others in its frame, nearest first; -1 and infinity past the last."""

    index: np.ndarray  # type: ignore[assignment]
    distance: np.ndarray


@dataclass(frozen=True, eq=False)
class Scene(Rows):
    """Objects, and how far the view has jumped by each frame. Arrays have a row for each object."""

    objects: Objects
    view_offset: np.ndarray
    statistics: Statistics = field(default_factory=Statistics)

    def __len__(self) -> int:
        return len(self.objects)

    @property
    def frame(self) -> np.ndarray:
        return self.objects.frame

    @property
    def frames(self) -> int:
        return self.objects.grid.frames

    @property
    def has_images(self) -> bool:
        return INTENSITY in self.objects.columns

    def trend(self, ids: np.ndarray | slice, value: np.ndarray) -> np.ndarray:
        """For every object, the typical `value` of the objects `ids` around its time."""
        return trend(self.frame[ids], value, self.frames)[self.frame].astype(np.float32)

    @cached_property
    def place(self) -> np.ndarray:
        """Positions with the view's jumps taken out."""
        return (self.objects.position - self.view_offset[self.frame]).astype(np.float32)

    def way(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """The vectors from the objects `start` to the objects `end`."""
        return self.place.take(end, axis=0) - self.place.take(start, axis=0)

    @cached_property
    def current(self) -> np.ndarray:
        """The step to the next frame by which a steady current carries each object; 0 if there is none."""
        return self.objects.columns.get(CURRENT, np.zeros_like(self.place))

    @cached_property
    def predicted(self) -> Predicted:
        return Predicted.of(self.objects)

    @cached_property
    def area(self) -> np.ndarray:
        return self.objects.area.astype(np.float32)

    @cached_property
    def log_area(self) -> np.ndarray:
        return np.log(self.area)

    @cached_property
    def radius(self) -> np.ndarray:
        return self.objects.radius.astype(np.float32)

    @cached_property
    def typical_radius(self) -> np.ndarray:
        """Around each object's time, without the specks and the largest clumps."""
        quantile = (rank(self.frame, self.radius) + 0.5) / np.diff(self.objects.bounds)[self.frame]
        lowest, highest = ORDINARY_SIZES
        ordinary = np.flatnonzero((quantile >= lowest) & (quantile <= highest))
        return np.exp(self.trend(ordinary, np.log(self.radius[ordinary])))

    @cached_property
    def finder(self) -> Finder:
        return Finder(self.place, self.frame)

    @cached_property
    def neighbours(self) -> Neighbours:
        index, distance = self.finder.around(NEIGHBOURS)
        return Neighbours(index.astype(np.int32), distance.astype(np.float32))

    @cached_property
    def reach(self) -> np.ndarray:
        """A distance from the centre that few of an object's pixels pass."""
        return REACH * np.sqrt(np.einsum("nii->n", self.objects.covariance)) + 1

    @cached_property
    def shape(self) -> Shape:
        return Shape.of(self.objects.covariance, self.objects.radius)

    @cached_property
    def precision(self) -> np.ndarray:
        """The inverse of the covariance, which measures a distance in the object's own extent."""
        covariance = self.objects.covariance
        if covariance.shape[1] == 2:  # ten times faster than the general routine
            determinant = covariance[:, 0, 0] * covariance[:, 1, 1] - covariance[:, 0, 1] ** 2
            adjugate = covariance[:, ::-1, ::-1] * [[1, -1], [-1, 1]]
            return (adjugate / determinant[:, None, None]).astype(np.float32)
        return np.linalg.inv(covariance).astype(np.float32)

    @cached_property
    def log_length(self) -> np.ndarray:
        """Up to a constant, the logarithm of a size that the longest axis dominates."""
        return np.log(self.reach - 1).astype(np.float32)

    @cached_property
    def log_width(self) -> np.ndarray:
        """Up to a constant, the logarithm of a size that the shortest axis dominates."""
        return -np.log(np.einsum("nii->n", self.precision)) / 2

    def is_taken(self, frame: np.ndarray, place: np.ndarray) -> np.ndarray:
        """Whether a mask lies on each place in its frame. Frames outside the movie hold none."""
        offset = self.view_offset[frame.clip(0, self.frames - 1)]
        return self.objects.under(frame, (place + offset) / self.objects.grid.scale) >= 0

    @cached_property
    def brightness(self) -> np.ndarray:
        """The mean intensity against that of the frame's other objects; 0 without images."""
        if not self.has_images:
            return np.zeros(len(self), np.float32)
        mean = self.objects.columns[INTENSITY][:, 0]
        frame_mean = np.bincount(self.frame, mean)[self.frame] / np.bincount(self.frame)[self.frame]
        return np.arcsinh((mean - frame_mean) / self._intensity_unit).astype(np.float32)

    @cached_property
    def contrast(self) -> np.ndarray:
        """The logarithm of the intensity's spread within the object; 0 without images."""
        if not self.has_images:
            return np.zeros(len(self), np.float32)
        spread = self.objects.columns[INTENSITY][:, 1]
        return soft_log(spread / self._intensity_unit, CONTRAST_FLOOR)

    @cached_property
    def _intensity_unit(self) -> float:
        """The typical spread within an object, kept above 0 for images that are flat or black."""
        mean, spread = self.objects.columns[INTENSITY].T
        return self.statistics.settle("intensity_unit", np.median(spread) + 1e-6 * np.abs(mean).max() + 1e-30)

    def union(self, one: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, Shape]:
        """The centre and the shape of pairs of objects taken together."""
        objects = self.objects
        ndim = objects.grid.ndim
        share = (self.area[one] / (self.area[one] + self.area[other]))[:, None]
        weight = share[..., None]
        apart = self.way(other, one)
        covariance = weight * objects.covariance[one] + (1 - weight) * objects.covariance[other]
        covariance += weight * (1 - weight) * apart[:, :, None] * apart[:, None, :]
        radius = (objects.radius[one] ** ndim + objects.radius[other] ** ndim) ** (1 / ndim)
        return self.place[other] + share * apart, Shape.of(covariance, radius)
