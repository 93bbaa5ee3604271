"""`measure-tracks` as a function, for one result or for a plate of them."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cellpipe.api.inputs import (
    Images,
    Masks,
    at_least,
    beside,
    is_path,
    name_of,
    reading_for_masks,
    reading_of,
    sequence_of,
    with_images,
)
from cellpipe.base.errors import InputError
from cellpipe.io import Reading, Source
from cellpipe.io.readers import with_masks
from cellpipe.measure.measurements import RING, Measurements
from cellpipe.measure.object_table import Progress
from cellpipe.measure.quality import Status
from cellpipe.model import Grid, Sequence


def measure_tracks(
    result: Masks, images: Images | None = None, *, ring: float = RING, foi: int = 0, **options: Any
) -> Measurements:
    """Measure each object, each track and each frame of a result, as `measure-tracks` does.

    Parameters
    ----------
    result
        Masks or points: a `Sequence`, a path or a label array. Without a lineage there is no table of tracks.
    images
        A path or an array, of which every channel is measured; or a list of them, whose channels follow each other.
    ring
        The width of the ring around each mask, in pixel widths.
    foi
        The pixels along the sides that count as out of view, when a track's origin and fate are judged.
    **options
        Those of `read`, such as ``interval="30min"``.

    Returns
    -------
    Measurements
        Its `objects`, `tracks` and `frames` are dicts of columns for `pandas.DataFrame`, and `quality` is one row.
        docs/measuring.md describes them. The images are read when a table first needs them.

    Examples
    --------
    >>> masks = np.array([[[1, 1, 0]], [[0, 1, 1]]])
    >>> measure_tracks(masks, np.array([[[10, 20, 1]], [[1, 30, 50]]])).objects["mean_c0"]
    array([15., 40.])
    """
    measuring = Measuring(reading_of(options), ring, at_least(0, "foi", foi))
    sequence = measuring.read(result, with_images=images is not None)
    return measuring.of(result, sequence, _movies(images, sequence.grid))


def _movies(images: Images | None, grid: Grid) -> list[Images]:
    """A list of movies as it is. A list of frames is one movie."""
    if images is None:
        return []
    if isinstance(images, list | tuple) and all(is_path(each) or np.ndim(each) > grid.ndim for each in images):
        return list(images)
    return [images]


@dataclass(frozen=True)
class Absence:
    """Why a position of a plate has no measurements."""

    status: Status
    note: str


@dataclass(frozen=True)
class Measuring:
    """How to read and measure results. `measure_tracks` describes the options."""

    reading: Reading
    ring: float = RING
    foi: int = 0
    progress: Progress | None = None

    def read(self, result: Masks, with_images: bool) -> Sequence:
        if not with_images:
            return sequence_of(result, self.reading)
        return with_masks(sequence_of(result, reading_for_masks(self.reading)), name_of(result))

    def of(self, result: Masks, sequence: Sequence, images: Iterable[Images], shared: bool = False) -> Measurements:
        """Of the `sequence` that was read from `result`.

        `shared` images also serve other results, so they must hold a series for each.
        """
        sources = []
        remembers_series = sequence.grid.series is not None and self.reading.series is None
        for each in images:
            sequence, source = with_images(sequence, each, beside(result, self.reading), every_channel=True)
            if shared and not (remembers_series and len(source.series) > 1):
                raise InputError(
                    f"{source.name}: serves several results only if each remembers its series of it, and --series is "
                    "not given; repeat --images for each result"
                )
            sources.append(source)
        names = tuple(name for source in sources for name in source.channels)
        channels = _channels(sources) if sources else None
        return Measurements(sequence, channels, names, self.ring, self.foi, self.reading.workers, self.progress)

    def each(
        self, results: list[str], images: list[str], keep_going: bool = False
    ) -> Iterator[tuple[str, Measurements | Absence]]:
        """Each result's name and its measurements, one after the other.

        Parameters
        ----------
        images
            For one result, files whose channels follow each other. For several, one file for each, or one with a
            series for each.
        keep_going
            Whether a result that is missing or cannot be read is an `Absence`, and no error.
        """
        if len(results) > 1 and len(images) not in (0, 1, len(results)):
            raise InputError(f"{len(results)} results have {len(images)} --images; give one, or one for each")
        if len(results) > 1 and self.reading.labels:
            raise InputError("--labels names the masks of one result; convert each with convert-tracks first")
        places = [os.path.realpath(result) for result in results]
        if len(set(places)) < len(places):
            twice = next(result for result, place in zip(results, places) if places.count(place) > 1)
            raise InputError(f"{twice}: is named twice, and its cells would count twice; name it once")

        for number, result in enumerate(results):
            try:
                sequence = self.read(result, with_images=bool(images))
            except InputError as error:
                if not keep_going:
                    raise
                status = Status.UNREADABLE if result == "-" or Path(result).exists() else Status.MISSING
                yield result, Absence(status, str(error))
                continue
            one_for_each = len(images) == len(results)
            own_images = [images[number]] if one_for_each else images
            yield result, self.of(result, sequence, own_images, shared=len(results) > 1 and not one_for_each)


def _channels(sources: list[Source]) -> Callable[[int], np.ndarray]:
    if len(sources) == 1:
        return sources[0].all_channels
    return lambda t: np.concatenate([source.all_channels(t) for source in sources])
