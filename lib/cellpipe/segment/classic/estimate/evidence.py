"""What speaks for a region being a cell, without a truth: it is bright, oval and sharp, and it lasts."""

import math
from dataclasses import dataclass, fields

import numpy as np

from cellpipe.base.groups import largest
from cellpipe.masks.regions import distance
from cellpipe.model import Objects
from cellpipe.model.runs import overlaps
from cellpipe.segment.classic.edges import Outline
from cellpipe.segment.classic.estimate.view import View
from cellpipe.segment.classic.settings import Segmenting
from cellpipe.segment.classic.stages import edge_depth

RAGGED, OVAL = 0.85, 0.97  # a region's size over its ellipse's; two touching discs have 0.89
SOFT, SHARP = 0.33, 0.48  # of `sharpness`; a Gaussian blob has 0.25
SURELY_SHARP, SURE_SIGMAS = 0.4, 2.5  # a sharpness, and by how many sigmas of its noise it must be passed
FLATTERY = 0.12  # what noise adds to the sharpness of a faint region
SOFT_WEIGHT = 0.03  # of a region that may be haze; it counts only where nothing is sharp
FAINT = 2.0  # the contrast, in a pixel's noise, at which a region counts half
LASTING_WEIGHT = 0.7  # the share of a region's credit that depends on the next frame
DOUBT = 0.1  # what each region costs, so that junk lowers a score
SIZE_POWER = 0.75  # under 1, so that cells outweigh their colony; over 1/2, so that a cell outweighs its pieces
LARGEST = 2.5  # a region's radius, over the one that was sought
SPIKY = 1.5  # a region whose pixels vary by this many times its contrast is a hot pixel
PROFILE_STEPS = 6  # to each side of an outline, each an eighth of the region's radius


@dataclass(frozen=True, eq=False)
class Evidence:
    """Columns with a row for each region. Lengths are in the movie's pixel widths.

    Attributes
    ----------
    size : the area or volume.
    radius : of the largest ball inside.
    height : the mean inside.
    contrast : that, less that just outside.
    clearness : from 0 for a contrast that is lost in the noise to 1.
    implausible : whether it is a hot pixel, or far larger than the cells that were sought.
    ovalness : from 0 for a ragged region or a clump to 1 for an ellipse.
    sharpness : the share of the fall across the outline that happens within a quarter of the radius.
    surely_sharp : whether it is sharp even if noise has flattered it.
    edge : what the parameter `min_contrast` is compared with.
    lasting : the best intersection over union with a region of the adjacent frame; NaN without such a frame.
    """

    size: np.ndarray
    radius: np.ndarray
    height: np.ndarray
    contrast: np.ndarray
    clearness: np.ndarray
    implausible: np.ndarray
    ovalness: np.ndarray
    sharpness: np.ndarray
    surely_sharp: np.ndarray
    edge: np.ndarray
    lasting: np.ndarray

    @classmethod
    def of(cls, view: View, settings: Segmenting, index: int, regions: Objects, adjacent: Objects | None) -> "Evidence":
        """Measure the `regions` of one of the view's frames."""
        image = view.images[index]
        count = len(regions)
        labels = regions.paint(np.arange(1, count + 1, dtype=np.int32), 0)
        pixel, owner = regions.runs.pixels()
        outline = Outline.of(labels)

        mean = np.bincount(owner, image.ravel()[pixel], count) / regions.area
        variance = np.bincount(owner, view.squares[index].ravel()[pixel], count) / regions.area - mean**2
        contrast = np.nan_to_num(mean - outline.mean(outline.outside(image, 2), count + 1)[1:]).clip(0)
        radius = largest(owner, distance(labels, view.scale).ravel()[pixel], count, 0)
        sharpness, uncertainty = _sharpness(image, outline, radius / view.scale[-1], view.noise)
        hot_pixel = variance - 2 * view.pixel_noise**2 > (SPIKY * contrast) ** 2
        clipped = np.minimum(image, settings.clip)
        return cls(
            size=regions.area * view.scale.prod(),
            radius=radius,
            height=mean,
            contrast=contrast,
            clearness=contrast / (contrast + FAINT * view.pixel_noise),
            implausible=hot_pixel | (radius > LARGEST * view.radius),
            ovalness=_ramp(_ellipse_filling(regions), RAGGED, OVAL),
            sharpness=sharpness,
            surely_sharp=sharpness - SURE_SIGMAS * uncertainty >= SURELY_SHARP,
            edge=outline.contrast(clipped, edge_depth(settings, view.scale), count + 1)[1:],
            lasting=np.full(count, np.nan) if adjacent is None else _best_overlap(regions, adjacent),
        )

    @classmethod
    def joined(cls, parts: list["Evidence"]) -> "Evidence":
        return cls(*(np.concatenate([getattr(part, each.name) for part in parts]) for each in fields(cls)))

    @property
    def weight(self) -> np.ndarray:
        """What each region adds to a setting's score, or takes from it."""
        lasts = 1 - LASTING_WEIGHT * (1 - np.nan_to_num(self.lasting, nan=1))
        sharpness = self.sharpness - FLATTERY * (1 - self.clearness)
        crisp = SOFT_WEIGHT + (1 - SOFT_WEIGHT) * _ramp(sharpness, SOFT, SHARP)
        credit = self.ovalness * lasts * ~self.implausible
        return self.size**SIZE_POWER * np.sqrt(self.contrast) * self.clearness * crisp * (credit - DOUBT)

    def typical(self, column: np.ndarray) -> float:
        """The median of a column, by the weight of the regions that are likely cells; NaN if none is."""
        weight = self.weight.clip(0)
        return float(np.quantile(column, 0.5, weights=weight, method="inverted_cdf")) if weight.any() else math.nan


def _ramp(value: np.ndarray, low: float, high: float) -> np.ndarray:
    return np.clip((value - low) / (high - low), 0, 1)


def _ellipse_filling(regions: Objects) -> np.ndarray:
    """Each region's size over that of the ellipse or ellipsoid with its second moments, which no shape exceeds."""
    unit_size = 4 * np.pi if regions.grid.ndim == 2 else 4 / 3 * np.pi * 5**1.5
    return regions.area * regions.grid.scale.prod() / (unit_size * np.sqrt(np.linalg.det(regions.covariance)))


def _sharpness(image: np.ndarray, outline: Outline, radius: np.ndarray, noise: float) -> tuple[np.ndarray, np.ndarray]:
    """The steepest fall over two steps of each region's mean profile, over its whole fall; and the sigma of that."""
    step = np.maximum(radius / 8, 1)[outline.owner - 1]
    depths = [np.ceil((number + 0.5) * step).astype(int) for number in range(PROFILE_STEPS)]
    samples = [outline.inside(image, depth) for depth in reversed(depths)]
    samples += [outline.outside(image, depth) for depth in depths]
    profile = np.stack([outline.mean(values, len(radius) + 1, outline.free)[1:] for values in samples])
    steepest = (profile[:-2] - profile[2:]).max(axis=0)
    fall = np.ptp(profile, axis=0)
    faces = np.bincount(outline.owner[outline.free], minlength=len(radius) + 1)[1:]
    measurable = fall > 0  # a cell among cells has no free outline
    fall = np.where(measurable, fall, np.inf)
    return np.where(measurable, steepest / fall, SHARP), noise * np.sqrt(2 / np.maximum(faces, 1)) / fall


def _best_overlap(regions: Objects, adjacent: Objects) -> np.ndarray:
    own, other, shared = overlaps(regions.runs, adjacent.runs)
    return largest(own, shared / (regions.area[own] + adjacent.area[other] - shared), len(regions), 0)
