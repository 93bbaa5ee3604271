"""Making movies to learn from, out of sets of outlines and tracking markers. Nothing here needs torch."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from os import PathLike, fspath
from typing import Any

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.io import Reading
from cellpipe.io.training import read_material
from cellpipe.masks.annotated import Annotated, overlaid
from cellpipe.masks.shape import measuring_grid
from cellpipe.model import Objects, Outlines, Sequence
from cellpipe.model.runs import overlaps

type Paths = Any
"""One path, a list or tuple of them, or None. An array may stand in for a path."""

OUTLINE_KINDS = ("GT+ST", "GT", "ST")


def _as_list(inputs: Paths) -> list[Any]:
    """The paths, as strings, and the arrays."""
    if inputs is None:
        return []
    if not isinstance(inputs, list | tuple):
        inputs = [inputs]
    return [fspath(each) if isinstance(each, PathLike) else each for each in inputs]


def path_list(inputs: Paths) -> list[str]:
    """The paths among the inputs, which no output may replace."""
    return [each for each in _as_list(inputs) if isinstance(each, str)]


def read_movies(
    data: Paths,
    images: Paths = None,
    *,
    outlines: str = "GT+ST",
    frames: tuple[int | None, ...] = (None, None),
    partial: bool = False,
    flat: bool = True,
    reading: Reading = Reading(),  # noqa: B008
) -> list[Annotated]:
    """Read what a training command is given.

    Parameters
    ----------
    data
        Data-set folders, their NN, Zarr images with labels, or masks: a path or an array, or a list of them.
        A frame without masks counts as not outlined.
    images
        The images of `data` that are only masks, one path or array for each.
    outlines
        Whether to learn from gold outlines ("GT"), silver ones ("ST") or both ("GT+ST").
    frames
        The first and the last frame number to use; None leaves that end open.
    partial
        Whether cells may lack both an outline and a marker.
    flat
        Whether the network takes single slices and needs no lineage; see `annotated`.

    Returns
    -------
    list of Annotated
        At least one movie, each with at least one cell.
    """
    paths = _as_list(data)
    image_paths = _as_list(images) or [None] * len(paths)
    if not paths:
        raise InputError("there is nothing to train on; name a data-set folder")
    if len(image_paths) != len(paths):
        raise InputError(f"{len(paths)} inputs have {len(image_paths)} --images; give one for each")
    if outlines not in OUTLINE_KINDS:
        raise InputError(f"there are no outlines {outlines!r}; choose from {', '.join(OUTLINE_KINDS)}")

    movies = []
    for path, image_path in zip(paths, image_paths):
        for material in read_material(path, image_path, outlines.split("+"), reading):
            movie = annotated(material.image, material.markers, material.outlines, frames, flat)
            if not len(movie.cells):
                cell = "cell" if flat else "whole cell"
                name = path if isinstance(path, str) else "the array"
                raise InputError(f"{name}: no {cell} is outlined in those frames; check --frames and --outlines")
            movies.append(replace(movie, partial=partial))
    return movies


def annotated(
    image: Callable[[int], np.ndarray],
    markers: Sequence | None,
    outlines: list[Outlines],
    span: tuple[int | None, ...] = (None, None),
    flat: bool = False,
) -> Annotated:
    """Join sets of outlines with the tracking markers.

    Parameters
    ----------
    image
        Gives the raw frame for each index.
    markers
        One for each cell, perhaps with a lineage. Without any, the last set of outlines serves.
    outlines
        The best set first. An outline replaces those of later sets that it meets.
    span
        The first and the last frame number to use; None leaves that end open.
    flat
        If true, a 3D movie is cut into slices, and outlines in single slices count too.
        Otherwise the graph tracker makes a lineage if there is none.

    Examples
    --------
    >>> masks = Sequence.from_array(np.array([[[0, 0, 0]], [[0, 4, 4]]]))
    >>> annotated(lambda t: np.ones((1, 3)), None, [Outlines.whole(masks)], flat=True).frames
    array([1])
    """
    if len(outlines) == 1 and _drawn_in_single_slices(outlines[0]):
        masks = outlines[0].masks
        outlines = [Outlines(masks, plane=masks.objects.box[0][:, 0])]
        if markers is masks:
            markers = None
    if markers is None:
        markers = Sequence(outlines[-1].masks.objects.select(outlines[-1].plane < 0))
    if markers.lineage is None and not flat:
        markers = _linked(markers)

    whole_cells = _overlay([each.masks.objects.select(each.plane < 0) for each in outlines], span)
    movie = Annotated.joined(image, whole_cells, markers)
    if not flat or movie.cells.grid.ndim == 2:
        return movie
    return movie.in_slices(_overlay([each.masks.objects.select(each.plane >= 0) for each in outlines], span))


def _drawn_in_single_slices(outlines: Outlines) -> bool:
    """Whether no mask of a 3D label image goes on in the next slice. Its blank slices are then no background."""
    cells = outlines.masks.objects
    if cells.grid.ndim == 2 or cells.grid.shape[0] == 1 or not len(cells):
        return False
    _, height, width = cells.grid.shape
    one_slice_down = cells.runs._replace(start=cells.runs.start + height * width)
    upper, lower, _ = overlaps(one_slice_down, cells.runs)
    return not (upper == lower).any()


def _linked(markers: Sequence) -> Sequence:
    """The markers as they are, with links between successive frames."""
    from cellpipe.link.trackers import Tracker

    return Tracker.of("graph", keep_masks=True, delta_t=1)(markers)


def _overlay(sets: list[Objects], span: tuple[int | None, ...]) -> Objects:
    """The outlines of the frames in `span`, where earlier `sets` win."""
    cells = reduce(overlaid, sets)
    first = span[0] or 0
    last = np.inf if span[1] is None else span[1]
    number = np.asarray(cells.grid.numbers)[cells.frame]
    return cells.select((number >= first) & (number <= last))


def on_one_spacing(movies: list[Annotated]) -> list[Annotated]:
    """The movies with the median of their voxels' shapes."""
    if len({movie.cells.grid.ndim for movie in movies}) > 1:
        raise InputError("the data mixes 2D and 3D movies; train a model for each kind")
    spacing = tuple(np.median([measuring_grid(movie.cells).scale for movie in movies], axis=0))
    return [replace(movie, cells=replace(movie.cells, grid=movie.cells.grid.with_spacing(spacing))) for movie in movies]


def known_voxel_shapes(movies: list[Annotated]) -> tuple[tuple[float, ...], ...]:
    """The movies' distinct voxel shapes, in voxel widths; none if the depth of any movie's voxels is unknown."""
    grids = [movie.cells.grid for movie in movies]
    if any(grid.ndim == 3 and not grid.spacing_known for grid in grids):
        return ()
    return tuple(sorted({tuple(grid.scale.tolist()) for grid in grids}))
