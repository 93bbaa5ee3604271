"""The few parts of a movie that settings are estimated on."""

from collections.abc import Callable, Iterator

import numpy as np

from cellpipe.base.groups import spread
from cellpipe.base.parallel import ordered_map
from cellpipe.model import Grid
from cellpipe.segment.classic.blocks import Box, blocks
from cellpipe.segment.classic.filters import binned, blur, in_plane
from cellpipe.segment.classic.frame import Frame

PAIRS = 3  # of successive frames: at the start, in the middle and at the end
WINDOW_VOXELS = {2: 400_000, 3: 1_500_000}  # by the number of axes; the part of a larger frame that is sampled
SINGLES, SINGLE_VOXELS = 5, 1 << 22
SPOT_BIN, SPOT_BLUR = 4, 4  # pixels and bins; the band in which a window's bright objects are weighed


def sample_pairs(frame: Callable[[int], Frame], grid: Grid, scale: np.ndarray, workers: int) -> list[np.ndarray]:
    """Windows of one shape in pairs of successive frames, or in a movie's only frame. NaN marks padding."""
    windows = [block.seen for block in blocks(grid.shape, scale, WINDOW_VOXELS[grid.ndim], 0)]
    shape = np.min([[side.stop - side.start for side in window] for window in windows], axis=0)

    def pair(t: int) -> list[np.ndarray]:
        first = frame(t)
        window = _richest(first, windows)
        images = [first.marked(window)]
        if grid.frames > 1:
            images.append(frame(t + 1).marked(window))
        return [image[tuple(map(slice, shape))] for image in images]

    starts = spread(0, max(grid.frames - 1, 1), PAIRS)
    return [image for images in ordered_map(pair, starts, workers) for image in images]


def sample_singles(frame: Callable[[int], Frame], grid: Grid, scale: np.ndarray, workers: int) -> Iterator[np.ndarray]:
    """A window in each of a few frames."""
    windows = [block.seen for block in blocks(grid.shape, scale, SINGLE_VOXELS, 0)]

    def single(t: int) -> np.ndarray:
        whole = frame(t)
        return whole.part(_richest(whole, windows))

    return ordered_map(single, spread(0, grid.frames, SINGLES), workers)


def _richest(frame: Frame, windows: list[Box]) -> Box:
    """The window with the most bright objects. Cubes cancel out over noise and over slopes, but not over those."""

    def richness(window: Box) -> float:
        image = frame.marked(window)
        coarse = binned(image, np.minimum((1, SPOT_BIN, SPOT_BIN)[-image.ndim :], image.shape))
        valid = ~np.isnan(coarse)
        widths = in_plane(SPOT_BLUR, image.ndim)
        around = blur(np.where(valid, coarse, 0), widths)[valid] / blur(valid.astype(np.float32), widths)[valid]
        return float(np.sum((coarse[valid] - around) ** 3)) if valid.any() else -np.inf

    return max(windows, key=richness) if len(windows) > 1 else windows[0]
