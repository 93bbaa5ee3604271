"""The segmenters as functions."""

import os
from dataclasses import replace
from typing import Any

from cellpipe.api.inputs import Images, Spacing, split_options
from cellpipe.base.parallel import connected
from cellpipe.io import open_source
from cellpipe.io.parameters import stored_parameters
from cellpipe.model import Sequence
from cellpipe.model.spool import spooled


def find_cells(
    images: Images,
    spacing: Spacing = (),
    preset: str = "",
    *,
    params: str | os.PathLike | None = None,
    block: float = 20,
    overlap: float | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> Sequence:
    """Segment by filters, thresholds and watersheds, as `segment-classic` does.

    Parameters
    ----------
    images
        A path, or a (t, [z,] y, x) array. One with channels needs ``axes="TCYX", channel=0`` or the like, and one whose
        second axis could be either channels or slices is refused without `axes`.
    spacing
        As for `read`.
    preset, params
        The name of published settings, and the path of a parameter file. Without either, the settings are estimated.
    block, overlap
        Larger frames are cut into blocks of so many million voxels, which reach so many pixels into each other.
    scheduler
        A Dask scheduler's address or file.
    **options
        Single parameters, such as ``min_area=50``, and the options of `read`.

    Examples
    --------
    >>> masks = find_cells("movie.tif", channel="DAPI")  # doctest: +SKIP
    """
    from cellpipe.segment.classic import Segmenter, Segmenting, segment_classic

    reading, changes = split_options(options | {"spacing": spacing})
    stored = stored_parameters(Segmenting, preset, params)[Segmenting.section]
    Segmenting.of(stored | changes)  # a mistake shows before the movie is read
    source = open_source(images, replace(reading, masks=False))
    segmenter = Segmenter.of(source.frame, source.grid, changes, reading.workers, stored)
    with connected(scheduler, reading.workers) as workers:
        frames = segment_classic(source.frame, segmenter, workers, round(block * 1e6), overlap)
        return Sequence(spooled(source.grid, frames))
