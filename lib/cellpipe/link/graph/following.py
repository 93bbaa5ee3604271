"""Following cells through the images, from frame to frame."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from cellpipe.link.graph.appearance import view_jump
from cellpipe.link.graph.histories import Histories
from cellpipe.link.graph.outline import Appearance, Sighting, look_for, pixels_of, sighting
from cellpipe.link.graph.state import State
from cellpipe.model import Runs

SIZE_SLACK = 1.5  # a found cell may be so many times smaller than the smallest sure cells, or larger than the largest
SCRAP_SHARE = 0.25  # of a found cell; a mask that covers more of it is that cell's, and stays as it is
MISSES = 1  # frames in a row in which a followed cell may go unseen

# A margin of the frame was cleared of masks if it holds far fewer than the equally wide band inside it.
CLEARED = 0.05  # the ratio of the two counts
LEAST_BAND = 20  # masks in the band; fewer leave an empty margin to chance
WIDEST_MARGIN = 0.15  # of the frame's shorter side


class Find(NamedTuple):
    """A new mask.

    Attributes
    ----------
    origin, way
        The object from which it was followed, ahead (1) or back (-1).
    runs
        Its pixels, with those of the `scraps` that it has taken in.
    height, first_height
        Above the background: its own, and that of the origin.
    intensity
        The mean and the standard deviation of the image over it.
    """

    origin: int
    way: int
    runs: Runs
    scraps: np.ndarray
    height: float
    first_height: float
    intensity: tuple[float, float]


@dataclass(frozen=True, eq=False)
class Follower:
    """Looks for the cells of one movie, and collects what it finds in each frame."""

    state: State
    appearance: Appearance
    by_frame: defaultdict[int, list[Find]] = field(default_factory=lambda: defaultdict(list))

    @property
    def finds(self) -> list[Find]:
        return list(chain.from_iterable(self.by_frame.values()))

    def follow(self, loose: np.ndarray, way: int) -> None:
        """Follow the cells of the sorted `loose` objects ahead (1) or back (-1), for as long as the images show them.

        Only frames with something to look for are read, one at a time.
        """
        objects = self.state.objects
        loose = loose[~self._is_leaving(loose)]
        followed: dict[int, tuple[int, Sighting]] = {}  # by loose object: when and where it was last seen
        first_height: dict[int, float] = {}
        for t in range(objects.grid.frames)[::way]:
            new = loose[slice(*np.searchsorted(loose, objects.bounds[t : t + 2]))]
            if not (followed or len(new)):
                continue
            image, taken = self._frame(t)
            for index, (seen, last) in list(followed.items()):
                found = look_for(image, taken, last.moved(view_jump(self.state, seen, t)), self.appearance)
                if found and self._is_plausible(found, t):
                    runs, scraps = self._claim(found, t, taken)
                    intensity = _intensity(image, found)
                    self.by_frame[t].append(
                        Find(index, way, runs, scraps, found.height, first_height[index], intensity)
                    )
                    followed[index] = (t, found)
                elif abs(t - seen) > MISSES:
                    del followed[index]
            absorbed = {scrap for find in self.by_frame[t] for scrap in find.scraps.tolist()}
            # Of several pieces of one cell, the largest gets to go on.
            for index in sorted(set(new.tolist()) - absorbed, key=lambda index: (-objects.area[index], index)):
                first = sighting(image, taken, pixels_of(objects, index), self.appearance)
                if first:
                    followed[index] = (t, first)
                    first_height[index] = first.height

    @cached_property
    def sizes(self) -> tuple[float, float]:
        """The least and the most pixels of a found cell."""
        smallest, largest = Histories(self.state).sizes
        return smallest / SIZE_SLACK, largest * SIZE_SLACK

    @cached_property
    def scraps(self) -> np.ndarray:
        """Mark the masks that are too small for a cell. Where a threshold loses a dim cell, it leaves such pieces."""
        state = self.state
        may_merge = ~state.constraints.protected(len(state.objects)) & state.settings.untangle
        near, _ = _depths(*state.objects.box, state.objects.grid.shape)
        return may_merge & (state.objects.area < self.sizes[0]) & (near > 0)  # a side may cut a cell to any size

    @cached_property
    def _whole(self) -> np.ndarray:
        return ~self.scraps

    @cached_property
    def margins(self) -> np.ndarray:
        """The least `_depths` of a found cell.

        Users clear the masks that touch a side, and the challenge those that lie wholly in a margin. What was
        cleared on purpose must not come back.
        """
        objects = self.state.objects
        near, far = _depths(*objects.box, objects.grid.shape)
        widest = int(WIDEST_MARGIN * min(objects.grid.shape[-2:]))
        settle = self.state.statistics.settle
        return np.array([settle("near_margin", _cleared(near, widest)), settle("far_margin", _cleared(far, widest))])

    def _is_leaving(self, ids: np.ndarray) -> np.ndarray:
        """Mark the objects that reach less than a radius into the field. They are on their way out of it, or in."""
        objects = self.state.objects
        low, high = objects.box
        _, far = _depths(low[ids], high[ids], objects.grid.shape)
        return far < self.margins[1] + self.appearance.radius

    def _is_plausible(self, found: Sighting, t: int) -> bool:
        """Whether it has a cell's size, is mostly new, and lies where this movie has masks."""
        objects = self.state.objects
        least, most = self.sizes
        size = len(found.pixels)
        in_scraps = np.count_nonzero(objects.under(np.full(size, t), found.pixels) >= 0)
        depths = _depths(found.pixels.min(axis=0), found.pixels.max(axis=0) + 1, objects.grid.shape)
        return bool(least <= size <= most and in_scraps < SCRAP_SHARE * size and (depths >= self.margins).all())

    def _frame(self, t: int) -> tuple[np.ndarray, np.ndarray]:
        """The image, and which of its pixels no new mask may take."""
        assert self.state.image is not None
        taken = self.state.objects.paint(self._whole, t)
        for find in self.by_frame[t]:
            taken.flat[find.runs.pixels()[0] - t * taken.size] = True
        return self.state.image(t), taken

    def _claim(self, found: Sighting, t: int, taken: np.ndarray) -> tuple[Runs, np.ndarray]:
        """Mark what was found as `taken`, with the scraps that it reaches. Returns the mask, and those scraps."""
        objects = self.state.objects
        index = t * taken.size + np.ravel_multi_index(tuple(found.pixels.T), taken.shape)
        under = objects.at(index)
        scraps = np.unique(under[under >= 0])
        index = np.append(index[under < 0], objects.runs_of(scraps).pixels()[0])
        taken.flat[index - t * taken.size] = True
        return Runs.of_pixels(index, np.zeros(len(index), np.int32), taken.shape[-1]), scraps


def _intensity(image: np.ndarray, found: Sighting) -> tuple[float, float]:
    values = np.nan_to_num(image[tuple(found.pixels.T)].astype(float), posinf=0, neginf=0)
    return values.mean(), values.std()


def _depths(low: np.ndarray, high: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """For boxes, the pixels between a side in y or x and their near edge, and the same for their far edge."""
    near = np.minimum(low, shape - high)[..., -2:].min(axis=-1)
    far = np.minimum(high, shape - low)[..., -2:].min(axis=-1)
    return np.array([near, far])


def _cleared(depth: np.ndarray, widest: int) -> int:
    """The width of the widest margin in which hardly any of the depths lies, or 0."""
    width = np.arange(1, widest + 1)
    depth = np.sort(depth)
    in_margin = np.searchsorted(depth, width)
    in_band = np.searchsorted(depth, 2 * width) - in_margin
    return int(width[(in_band >= LEAST_BAND) & (in_margin <= CLEARED * in_band)].max(initial=0))
