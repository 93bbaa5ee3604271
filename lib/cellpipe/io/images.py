"""The images that go with masks: their series, their frames and their units."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.io.faults import SeriesNeeded
from cellpipe.io.readers import open_source
from cellpipe.io.reading import Reading
from cellpipe.io.source import Source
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

    @cache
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


def chosen_series(images: Source, series: str | None) -> Source:
    """The images, of this `series` if their file has several and --series chose none. Without either, it refuses."""
    return images.open_series(series) if isinstance(images, _Unchosen) else images


def images_for(images: Source, grid: Grid) -> Source:
    """The images of masks on `grid`, frame for frame, and of the series that the masks remember.

    The result's grid is `grid`, with the spacing, the interval and the series of the images where it has none.
    """
    images = chosen_series(images, grid.series)
    place = _places(grid, images)
    slabs = images.slabs
    stack = images.channel_stack
    return replace(
        images,
        grid=_completed(grid, images.grid, place),
        reading=replace(images.reading, first_image=None),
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
    return masks if grid == masks.grid else masks.with_grid(grid)


def _places(grid: Grid, images: Source) -> list[int]:
    """The index among the images of each frame of the masks on `grid`. Nothing is guessed."""
    own = images.grid
    if own.shape != grid.shape:
        raise InputError(f"{images.name} has frames of shape {own.shape}, not {grid.shape}; check the path and --axes")
    whole = grid.whole or grid.numbers
    first = images.reading.first_image
    if first is not None:
        # Numbers that both have are in one unit. Otherwise the uncut masks are those of successive images.
        stride = 1 if grid.digits and own.digits else own.numbers.step / whole.step
        numbers = [first + round((number - grid.numbers[0]) * stride) for number in grid.numbers]
    elif grid.digits and own.digits:
        numbers = list(grid.numbers)
    elif len(whole) == own.frames and all(number in whole for number in grid.numbers):
        return [whole.index(number) for number in grid.numbers]
    elif grid.frames == own.frames:
        return list(range(grid.frames))
    elif not (grid.digits or grid.whole) and grid.numbers != range(grid.frames) and own.numbers[0] == 0:
        numbers = list(grid.numbers)  # a part that we cut from a stack, numbered by its places in that
    else:
        unnumbered = "the masks'" if own.digits else "the images'"
        raise InputError(
            f"{images.name} has {own.frames} frames for {len(whole)} of masks, and {unnumbered} have no numbers to "
            f"pair them by; say which of its {own.span} the first mask belongs to, with --first-image"
        )
    for number in numbers:
        if number not in own.numbers:
            remedy = "check the path" if first is None else "check --first-image"
            raise InputError(f"{images.name} lacks frame {number}: it has {own.span}, not {grid.span}; {remedy}")
    return [own.numbers.index(number) for number in numbers]


def _completed(grid: Grid, images: Grid, place: list[int]) -> Grid:
    if not grid.spacing_known and images.spacing_known:
        grid = grid.with_spacing(images.spacing, images.unit)
    if grid.interval is None and images.interval is not None:
        stride = place[1] - place[0] if len(place) > 1 else 1
        grid = replace(grid, interval=images.interval * stride)
    return replace(grid, series=images.series or grid.series)
