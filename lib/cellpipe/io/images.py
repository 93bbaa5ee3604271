"""The images that go with masks: their series, their frames and their units."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cellpipe.io.readers import open_source
from cellpipe.io.reading import Reading
from cellpipe.io.source import SeriesNeeded, Source
from cellpipe.model import Grid, Sequence


@dataclass(frozen=True, eq=False, kw_only=True)
class _Unchosen(Source):
    """A file of several series, which waits for the masks to say which one is theirs."""

    open_series: Callable[[str | None], Source]


def open_images(images: Any, reading: Reading = Reading(), *, every_channel: bool = False) -> Source:  # noqa: B008
    """Open the raw images that go with a command's masks: a path or an array.

    This can be done before the masks are there, so that a wrong path shows at once. `images_for` then pairs them.

    Parameters
    ----------
    every_channel
        Whether the caller uses `Source.all_channels`, so that the user need not choose one.
    """
    reading = replace(reading.secondary, masks=False, every_channel=every_channel)

    def open_series(series: int | str | None) -> Source:
        return open_source(images, replace(reading, series=series))

    try:
        return open_series(reading.series)
    except SeriesNeeded as refusal:
        # Without masks that name a series, reading a frame repeats the refusal.
        grid = Grid((1, 1), range(1))
        return _Unchosen(
            str(images), grid, lambda t: open_series(None).slabs(t), series=refusal.names, open_series=open_series
        )


def images_for(images: Source, grid: Grid) -> Source:
    """The images of masks on `grid`, frame for frame, and of the series that the masks remember.

    The result's grid is `grid`, with the spacing, the interval and the series of the images where it has none.
    """
    if isinstance(images, _Unchosen):
        images = images.open_series(grid.series)
    place = grid.frames_in(images.grid, images.name)
    slabs = images.slabs
    stack = images.channel_stack
    return replace(
        images,
        grid=_completed(grid, images.grid, place),
        slabs=lambda t: slabs(place[t]),
        channel_stack=None if stack is None else lambda t: stack(place[t]),
    )


def frames_for(images: Source, grid: Grid) -> Callable[[int], np.ndarray]:
    """A function that gives the image for each frame of `grid`."""
    return images_for(images, grid).frame


def calibrated(masks: Sequence, images: Source | None) -> Sequence:
    """The masks, with the spacing, the interval and the series of their images where they have none of their own."""
    if images is None or masks.is_points:
        return masks
    grid = images_for(images, masks.grid).grid
    return masks if grid == masks.grid else replace(masks, objects=replace(masks.objects, grid=grid))


def _completed(grid: Grid, images: Grid, place: list[int]) -> Grid:
    if not grid.spacing_known and images.spacing_known:
        grid = grid.with_spacing(images.spacing, images.unit)
    if grid.interval is None and images.interval is not None:
        stride = place[1] - place[0] if len(place) > 1 else 1
        grid = replace(grid, interval=images.interval * stride)
    return replace(grid, series=images.series or grid.series)
