"""Finding how large a movie's cells are, by showing the network a few frames at several scales.

At the right scale the network draws whole cells with clear peaks, these have the size that was assumed, and they
are still there in the next frame. At a finer scale it finds granules and noise, and at a coarser one colonies.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cellpipe.base.groups import largest
from cellpipe.base.parallel import ordered_map
from cellpipe.segment.cells.frames import Scale, unpadded
from cellpipe.segment.cells.maps import USUAL_DIAMETER, Levels, resized
from cellpipe.segment.cells.masks import LIKELY, cells_of
from cellpipe.segment.cells.model import Network
from cellpipe.segment.cells.predict import predict
from cellpipe.segment.classic.filters import blur

LADDER = (8.0, 15.0, 28.0, 52.0, 96.0, 175.0)  # diameters to try, in pixels; the network bridges such steps
SMALLEST, LARGEST = 5.0, 260.0  # pixels
WINDOW = 320  # the side of what is looked at in each plane, in the network's pixels
MOMENTS = (0.1, 0.5, 0.9)  # of the movie, at which it is looked at
REFINEMENTS = 2
FEW_CELLS = 1.0  # this many clear cells halve the clarity of a scale, so that a stray speck decides nothing
MISFIT = 0.9  # the logarithm of the ratio of found to assumed size that costs a scale 40 % of its score
UNTESTED = 0.6  # how far cells count as lasting while no next frame was looked at
LEAST_SCORE = 0.37  # below which the images show no cells at any scale
WHOLE_FIELD = 0.45  # of a frame's area; a larger region is the glow of uneven light, and no cell
GROWTH = 1.4  # cells whose diameter changes by more than this during the movie are followed in size


class Finding(NamedTuple):
    """The likely cells in some planes, with a row for each.

    Attributes
    ----------
    moment : the index of its sample.
    diameter : in raw pixels.
    clarity : from 0 to 1; its chance of being a cell, times the height of its peak.
    lasting : the share of its pixels that are foreground in the next frame.
    judged : the diameter of the cells around it, as the network's own map gives it.
    """

    moment: np.ndarray
    diameter: np.ndarray
    clarity: np.ndarray
    lasting: np.ndarray
    judged: np.ndarray

    def typical(self, moment: int | None = None) -> float | None:
        """The median diameter, where large and clear cells count more. None without cells."""
        chosen = np.full(len(self.moment), True) if moment is None else self.moment == moment
        if not chosen.any():
            return None
        weights = (self.diameter * self.clarity**2)[chosen]
        return float(np.quantile(self.diameter[chosen], 0.5, weights=weights, method="inverted_cdf"))

    def score(self, assumed: float) -> float:
        """From 0 to 1: how well these cells bear out the `assumed` diameter."""
        if (typical := self.typical()) is None:
            return 0.0
        area = (self.diameter / typical) ** 2
        clarity = (area * self.clarity).sum() / (area.sum() + FEW_CELLS)
        lasting = np.average(self.lasting, weights=area)
        judged = np.average(np.log(self.judged), weights=area)
        misfit = ((np.log(typical / assumed)) ** 2 + (judged - np.log(assumed)) ** 2) / 2
        return float(clarity * (1 + lasting) / 2 * np.exp(-0.5 * misfit / MISFIT**2))


@dataclass(frozen=True, eq=False)
class Sample:
    """One plane of frame `t`, and the same plane of the next frame if there is one."""

    t: int
    planes: tuple[np.ndarray, ...]

    @classmethod
    def at(cls, image: Callable[[int], np.ndarray], t: int, frames: int) -> "Sample":
        volumes = [image(each) for each in range(t, min(t + 2, frames))]
        volumes = [volume.reshape(-1, *volume.shape[-2:]) for volume in volumes]
        z = int(np.argmax([_detail(unpadded(plane)).mean() for plane in volumes[0]])) if len(volumes[0]) > 1 else 0
        return cls(t, tuple(unpadded(volume[z]) for volume in volumes))

    def windows(self, scale: Scale) -> list[tuple[np.ndarray, Levels]]:
        """The busiest part of each plane at this scale, with the levels of the whole."""
        planes = [resized(plane, scale.shape_for((1, *plane.shape))[1:]) for plane in self.planes]
        detail = _detail(planes[0])
        step = len(planes[0]) / len(detail)
        busy = blur(np.sqrt(detail), (WINDOW / step / 4,) * 2)
        middle = (np.array(np.unravel_index(busy.argmax(), busy.shape)) + 0.5) * step
        y, x = np.clip(middle - WINDOW / 2, 0, np.maximum(np.subtract(planes[0].shape, WINDOW), 0)).astype(int)
        return [(plane[None, y : y + WINDOW, x : x + WINDOW], Levels.of(plane)) for plane in planes]


def _detail(plane: np.ndarray) -> np.ndarray:
    """A coarse map of how much a plane varies over some pixels, which noise and haze hardly do."""
    coarse = resized(plane, tuple(max(side // 4, 1) for side in plane.shape))
    return np.abs(coarse - blur(coarse, (3, 3)))


def _look(network: Network, sample: Sample, moment: int, scale: Scale, in_time: bool) -> Finding:
    (window, levels), *following = sample.windows(scale)
    maps = predict(network, window, 1, levels)
    cells = cells_of(maps, scale.diameter * scale.zoom)
    inside = maps.foreground > cells.outline[cells.labels]
    owner = cells.labels[inside]
    count = len(cells.chance)
    area = np.bincount(owner, minlength=count)

    def mean(image: np.ndarray) -> np.ndarray:
        return np.bincount(owner, image[inside], count) / np.maximum(area, 1)

    lasting = np.full(count, UNTESTED)
    if following and in_time:
        lasting = mean(predict(network, following[0][0], 1, following[0][1]).foreground)
    frame_area = sample.planes[0].size * scale.zoom**2  # in the network's pixels, as `area` is
    likely = (cells.chance > LIKELY) & (area < WHOLE_FIELD * frame_area)
    return Finding(
        moment=np.full(np.count_nonzero(likely), moment),
        diameter=2 * np.sqrt(area / np.pi)[likely] / scale.zoom,
        clarity=(cells.chance * largest(owner, maps.height[inside], count, 0.01).clip(max=1))[likely],
        lasting=lasting[likely],
        judged=USUAL_DIAMETER * np.exp(mean(maps.size))[likely] / scale.zoom,
    )


def find_diameters(
    network: Network, image: Callable[[int], np.ndarray], frames: int, tall: float = 1, threads: int = 1
) -> dict[int, float]:
    """The cells' diameter in pixels at some frames' indices: at one if it hardly changes, at none without cells."""
    times = sorted({min(int(share * frames), max(frames - 2, 0)) for share in MOMENTS})
    samples = [Sample.at(image, t, frames) for t in times]

    def look(diameters: list[float], in_time: bool = False) -> Finding:
        def one(moment: int) -> Finding:
            return _look(network, samples[moment], moment, Scale(diameters[moment], tall=tall), in_time)

        return Finding(*map(np.concatenate, zip(*ordered_map(one, range(len(samples)), threads))))

    findings = {diameter: look([diameter] * len(samples)) for diameter in LADDER}
    rivals = sorted(LADDER, key=lambda diameter: findings[diameter].score(diameter))[-2:]
    if frames > 1:
        findings |= {diameter: look([diameter] * len(samples), in_time=True) for diameter in rivals}
    assumed = max(rivals, key=lambda diameter: findings[diameter].score(diameter))
    found = findings[assumed]
    if found.score(assumed) < LEAST_SCORE:
        return {}

    diameters = [assumed] * len(samples)
    for _ in range(REFINEMENTS):
        diameters = _at_each_moment(found, diameters)
        found = look(diameters)
    diameters = _at_each_moment(found, diameters)
    return dict(zip(times, diameters)) if len(set(diameters)) > 1 else {0: diameters[0]}


def _at_each_moment(found: Finding, assumed: list[float]) -> list[float]:
    """One diameter for all samples, unless the cells steadily grow or shrink, as in an embryo."""
    overall = found.typical() or float(np.median(assumed))
    own = np.array([found.typical(moment) or overall for moment in range(len(assumed))])
    steady = abs(np.sign(np.diff(own)).sum()) == len(own) - 1
    diameters = own if steady and own.max() > GROWTH * own.min() else np.full(len(own), overall)
    return diameters.clip(SMALLEST, LARGEST).tolist()
