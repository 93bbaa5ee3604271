"""`filter-tracks` as a function."""

from typing import Any

import numpy as np

from cellpipe.api.inputs import Images, Masks, at_least, is_path, masks_and_images, name_of, reading_of
from cellpipe.base.errors import InputError
from cellpipe.io import Reading
from cellpipe.io.dataset import read_seeds
from cellpipe.io.readers import with_masks
from cellpipe.measure import filter
from cellpipe.measure.pruning import long_tracks
from cellpipe.measure.selection import by_intensity, by_size
from cellpipe.model import Grid, Objects, Sequence


def filter_tracks(
    masks: Masks,
    images: Images | None = None,
    *,
    seeds: Masks | None = None,
    frames: tuple[int | None, int | None] = (None, None),
    stride: int = 1,
    foi: int = 0,
    min_size: float | None = None,
    max_size: float | None = None,
    min_intensity: float | None = None,
    max_intensity: float | None = None,
    min_length: int = 1,
    renumber: bool = False,
    **options: Any,
) -> Sequence:
    """Keep part of a sequence, as `filter-tracks` does. The lineage stays valid.

    The filters apply in this order: seeds, size, intensity, frames and stride, foi, length.

    Parameters
    ----------
    masks
        Masks or points: a `Sequence`, a path or a label array.
    images
        A path or an array; needed for the intensity.
    seeds
        Keep the lineages that start at these markers: a path, a label image, or a movie's first frame.
    frames
        The numbers of the first and the last frame to keep; None leaves an end open.
    stride
        Keep every so many frames.
    foi
        Drop the objects that lie wholly within this many pixels of a side.
    min_size, max_size
        In voxels. A tracked cell stays or goes as a whole, by its median.
    min_intensity, max_intensity
        A mask's mean, in the image's counts; likewise.
    min_length
        Drop lone tracks and dead-end twigs of fewer frames.
    renumber
        Number the kept frames from 0.
    **options
        Those of `read`.

    Examples
    --------
    >>> filter_tracks([[[1, 1, 1, 0, 2]], [[0, 1, 1, 1, 0]]], min_size=2).objects.area
    array([3, 3])
    """
    reading = reading_of(options)
    kept, paired = masks_and_images(masks, images, reading)
    sized = min_size is not None or max_size is not None
    if seeds is not None or sized or foi:
        with_masks(kept, name_of(masks))

    if seeds is not None:
        kept = filter.from_seeds(kept, markers_of(seeds, kept.grid, reading))
    if sized:
        kept = by_size(kept, min_size, max_size)
    if min_intensity is not None or max_intensity is not None:
        if paired is None:
            raise InputError("--min-intensity and --max-intensity need the pixels; give --images")
        kept = by_intensity(kept, paired.frame, min_intensity, max_intensity, reading.workers)
    if len(frames) != 2 or isinstance(frames, range | str):
        raise InputError(f"frames is {frames!r}; give the numbers of the first and the last, as in (10, 50)")
    if at_least(1, "stride", stride) > 1 or tuple(frames) != (None, None):
        kept = filter.some_frames(kept, *frames, stride)
    if at_least(0, "foi", foi):
        kept = filter.in_field(kept, foi)
    if at_least(1, "min_length", min_length) > 1:
        kept = long_tracks(kept, min_length, foi)
    return filter.renumbered(kept) if renumber else kept


def markers_of(seeds: Masks, grid: Grid, reading: Reading) -> Objects:
    """The markers for the first frame on `grid`, as a movie of one frame."""
    if is_path(seeds):
        return read_seeds(seeds, grid, reading)
    if not isinstance(seeds, Sequence):
        is_image = len(np.shape(seeds)) == grid.ndim
        seeds = Sequence.from_array(np.asarray(seeds if is_image else seeds[0])[None])
    if with_masks(seeds, "the seeds").grid.shape != grid.shape:
        raise InputError(f"the seeds have frames of shape {seeds.grid.shape}, not {grid.shape}")
    return seeds.objects.in_frame(0)
