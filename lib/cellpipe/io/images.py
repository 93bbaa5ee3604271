"""The images that go with masks: their series, their frames and their units."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.io.faults import AxesNeeded, SeriesNeeded
from cellpipe.io.readers import open_source
from cellpipe.io.reading import Reading
from cellpipe.io.source import Source
from cellpipe.model import Grid, Sequence


@dataclass(frozen=True, eq=False, kw_only=True)
class _Waiting(Source):
    """Images that wait for their masks to say which series is theirs, or which axis is which."""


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
    def reopen(series: str | None, like: Grid | None) -> Source:
        chosen = reading.series if series is None else series
        return open_source(images, replace(reading, series=chosen, like=like))

    try:
        return replace(reopen(None, None), reopen=reopen)
    except (SeriesNeeded, AxesNeeded) as refusal:
        # Without masks that settle it, reading a frame repeats the refusal.
        names = refusal.names if isinstance(refusal, SeriesNeeded) else ("",)
        grid = Grid((1, 1), range(1))
        name = str(images) if isinstance(images, str | os.PathLike) else "the images"
        return _Waiting(
            name,
            grid,
            lambda t: reopen(None, None).slabs(t),
            series=names,
            reading=reading,
            reopen=reopen,
        )


def chosen_series(images: Source, series: str | None) -> Source:
    """The images, of this `series` if their file has several and --series chose none. Without either, it refuses."""
    return images.reopen(_unless_chosen(series, images), None) if images.reopen else images


def _unless_chosen(series: str | None, images: Source) -> str | None:
    return series if isinstance(images, _Waiting) and images.reading.series is None else None


def _opened_for(images: Source, grid: Grid) -> Source:
    """The images of the masks' series. Where their axes are unclear or do not fit, the masks' shape tells them."""
    if images.reopen is None:
        return images
    series = _unless_chosen(grid.series, images)
    if grid.series_in_file and images.series.count(grid.series_in_file) == 1:
        # If only some positions have masks, --series counts those and not the images'.
        series = str(images.series.index(grid.series_in_file))
    with suppress(AxesNeeded):
        source = images.reopen(series, None)
        if source.grid.shape == grid.shape:
            return source
    return images.reopen(series, grid)


def images_for(images: Source, grid: Grid) -> Source:
    """The images of masks on `grid`, frame for frame, and of the series that the masks remember.

    The result's grid is `grid`, with the spacing, the interval and the series of the images where it has none.
    """
    images = _opened_for(images, grid)
    place = _places(grid, images)
    slabs = images.slabs
    stack = images.channel_stack
    return replace(
        images,
        grid=_completed(grid, images.grid, place),
        reading=replace(images.reading, first_image=None),
        reopen=None,
        slabs=lambda t: slabs(place[t]),
        channel_stack=None if stack is None else lambda t: stack(place[t]),
    )


def frames_for(images: Source, grid: Grid) -> Callable[[int], np.ndarray]:
    """A function that gives the image for each frame of `grid`."""
    return images_for(images, grid).frame


def calibrated(masks: Sequence, images: Source | None) -> Sequence:
    """The masks, with the spacing, the interval and the series of their images where they have none of their own.

    Masks without frame numbers take those that --first-image gives them, so that later commands pair them alike.
    """
    if images is None or masks.is_points:
        return masks
    images = _opened_for(images, masks.grid)
    place = _places(masks.grid, images)
    grid = _completed(masks.grid, images.grid, place)
    if images.reading.first_image is not None and not grid.is_numbered:
        grid = replace(grid, numbers=images.grid.numbers[place[0] : place[-1] + 1], digits=images.grid.digits)
        masks = masks.with_grid(grid)
        grid = replace(grid, whole=images.grid.numbers)
    return masks.with_grid(grid)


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
        if len(whole) == own.frames and whole != own.numbers:
            # A part of a movie that counts from 0 would find its numbers among images that count from 1.
            raise InputError(
                f"{images.name} has {own.span}, but the masks are of a movie that began with frame {whole[0]}; "
                "check the path, or pair them with --first-image"
            )
        numbers = list(grid.numbers)
    elif len(whole) == own.frames and all(number in whole for number in grid.numbers):
        return [whole.index(number) for number in grid.numbers]
    elif grid.frames == own.frames:
        return list(range(grid.frames))
    elif not (grid.digits or grid.whole) and grid.numbers != range(grid.frames) and own.numbers[0] == 0:
        numbers = list(grid.numbers)  # a part that we cut from a stack, numbered by its places in that
    else:
        unnumbered = "the masks" if own.digits else "the images"
        raise InputError(
            f"{images.name} has {own.frames} frames for {len(whole)} of masks, and {unnumbered} have no numbers to "
            f"pair them by; say which of its {own.span} the first mask belongs to, with --first-image"
        )
    for number in numbers:
        if number not in own.numbers:
            remedy = "check the path, or pair them with --first-image" if first is None else "check --first-image"
            raise InputError(f"{images.name} lacks frame {number}: it has {own.span}, not {grid.span}; {remedy}")
    return [own.numbers.index(number) for number in numbers]


def _completed(grid: Grid, images: Grid, place: list[int]) -> Grid:
    if not grid.spacing_known and images.spacing_known:
        grid = grid.with_spacing(images.spacing, images.unit)
    if grid.interval is None and images.interval is not None:
        stride = place[1] - place[0] if len(place) > 1 else 1
        grid = replace(grid, interval=images.interval * stride)
    return replace(grid, series=images.series or grid.series)
