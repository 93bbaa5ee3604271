"""Making movies to learn from, out of sets of outlines and tracking markers."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.link.graph import Settings, track_graph
from cellpipe.masks.annotated import Annotated, overlaid
from cellpipe.masks.shape import measuring_grid
from cellpipe.model import Objects, Outlines, Sequence


def annotated(
    image: Callable[[int], np.ndarray],
    markers: Sequence | None,
    outlines: list[Outlines],
    span: tuple[int | None, ...] = (None, None),
    flat: bool = False,
) -> Annotated:
    """Join sets of `outlines`, the best first, with the `markers`, from the first to the last frame number in `span`.

    If `flat`, a 3D movie is cut into slices, and outlines in single slices count too. Otherwise the graph tracker
    makes a lineage if there is none.
    """

    def chosen(whole: bool) -> Objects:
        cells = reduce(overlaid, (each.masks.objects.select((each.plane < 0) == whole) for each in outlines))
        number = np.asarray(cells.grid.numbers)[cells.frame]
        return cells.select((number >= (span[0] or 0)) & (number <= (np.inf if span[1] is None else span[1])))

    markers = markers or Sequence(outlines[-1].masks.objects.select(outlines[-1].plane < 0))
    if markers.lineage is None and not flat:
        markers = track_graph(markers, Settings(delta_t=1, untangle=False, fill=False))
    movie = Annotated.joined(image, chosen(whole=True), markers)
    return movie.in_slices(chosen(whole=False)) if flat and movie.cells.grid.ndim == 3 else movie


def on_one_spacing(movies: list[Annotated]) -> list[Annotated]:
    """The movies with the median of their voxels' shapes."""
    if len({movie.cells.grid.ndim for movie in movies}) > 1:
        raise InputError("the data mixes 2D and 3D movies; train a model for each kind")
    spacing = tuple(np.median([measuring_grid(movie.cells).scale for movie in movies], axis=0))
    return [replace(m, cells=replace(m.cells, grid=m.cells.grid.with_spacing(spacing))) for m in movies]
