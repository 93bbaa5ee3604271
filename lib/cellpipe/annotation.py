"""Images with outlines to learn from: gold over silver, joined with the tracking markers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np

from cellpipe import InputError
from cellpipe.groups import best, take
from cellpipe.link.graph import Settings, track_graph
from cellpipe.masks.shape import measuring_grid
from cellpipe.model import Objects, Outlines, Runs, Sequence
from cellpipe.model.runs import overlaps

NEW, UNKNOWN = -1, -2  # in place of a predecessor
UNSURE = -1  # in place of a label: the pixel is left out of the loss
WIDEST_MARGIN = 50  # of the challenge's fields of interest


@dataclass(frozen=True, eq=False)
class Annotated:
    """One movie to learn from.

    Attributes
    ----------
    image : gives the raw frame for each index.
    cells : the outlines. Frames without any are not annotated.
    before : each cell's predecessor in the frame before; NEW if it has none, UNKNOWN if that is not outlined.
    skipped : marks of the cells that have no outline.
    """

    image: Callable[[int], np.ndarray]
    cells: Objects
    before: np.ndarray
    skipped: Objects

    @classmethod
    def joined(cls, image: Callable[[int], np.ndarray], cells: Objects, markers: Sequence) -> "Annotated":
        """Give each outline the lineage of the marker in it. One that holds several markers is no cell."""
        marker, cell, shared = overlaps(markers.objects.runs, cells.runs)
        held = take(cell, best(marker, shared, len(markers.objects)))
        single = np.bincount(held[held >= 0], minlength=len(cells)) <= 1
        held = take(np.where(single, np.cumsum(single) - 1, -1), held)
        cells = cells.select(single)
        before = np.full(len(cells), UNKNOWN)
        if markers.lineage is not None:
            parent, frame = markers.lineage.parent, markers.objects.frame
            known = (take(held, parent) >= 0) & (frame[parent] == frame - 1)
            before[held[held >= 0]] = np.where(parent < 0, NEW, np.where(known, held[parent], UNKNOWN))[held >= 0]
        return cls(image, cells, before, markers.objects.select(held < 0))

    @cached_property
    def frames(self) -> np.ndarray:
        """The annotated frames."""
        return np.unique(self.cells.frame)

    @cached_property
    def margin(self) -> int:
        """The width of the band along the sides that no outlined cell lies wholly in.

        Annotators leave out the cells beyond their field of interest, so that band is not known to be background.
        """
        (low, high), sides = self.cells.box, np.array(self.cells.grid.shape[-2:])
        depth = np.minimum(high[:, -2:], sides - low[:, -2:]).min() - 1
        return int(min(depth, WIDEST_MARGIN, sides.min() // 8))

    def labels(self, t: int) -> np.ndarray:
        """Frame `t` with each cell's index plus 1, 0 for the background, and UNSURE where a cell may be left out."""
        cells, grid = self.cells, self.cells.grid
        labels = cells.paint(np.arange(1, len(cells) + 1, dtype=np.int32), t)
        unsure = np.ones(grid.shape, bool)
        unsure[(..., *(slice(self.margin, side - self.margin) for side in grid.shape[-2:]))] = False
        reach = np.ceil(1.5 * self.radius / grid.scale).astype(int)
        for low, high in zip(*(side[slice(*self.skipped.bounds[t : t + 2])] for side in self.skipped.box)):
            unsure[tuple(map(slice, np.maximum(low - reach, 0), high + reach))] = True
        labels[unsure & (labels == 0)] = UNSURE
        return labels

    @cached_property
    def radius(self) -> float:
        return float(np.median(self.cells.radius))


def annotated(
    image: Callable[[int], np.ndarray],
    markers: Sequence | None,
    outlines: list[Outlines],
    first: int | None = None,
    last: int | None = None,
) -> Annotated:
    """Join sets of `outlines`, the best first, with the `markers`, in the frames numbered `first` to `last`.

    Without a lineage, the graph tracker makes one.
    """
    whole = [each.masks.objects.select(each.plane < 0) for each in outlines]
    cells, markers = reduce(_overlaid, whole), markers or Sequence(whole[-1])
    number = np.asarray(cells.grid.numbers)[cells.frame]
    cells = cells.select((number >= (first or 0)) & (number <= (np.inf if last is None else last)))
    if markers.lineage is None:
        markers = track_graph(markers, Settings(delta_t=1, untangle=False, fill=False))
    return Annotated.joined(image, cells, markers)


def on_one_spacing(movies: list[Annotated]) -> list[Annotated]:
    """The movies with the median of their voxels' shapes."""
    if len({movie.cells.grid.ndim for movie in movies}) > 1:
        raise InputError("the data mixes 2D and 3D movies; train a model for each kind")
    spacing = tuple(np.median([measuring_grid(movie.cells).scale for movie in movies], axis=0))
    return [replace(m, cells=replace(m.cells, grid=m.cells.grid.with_spacing(spacing))) for m in movies]


def _overlaid(gold: Objects, silver: Objects) -> Objects:
    """The `gold` outlines, and the `silver` ones that meet none of them."""
    free = np.bincount(overlaps(silver.runs, gold.runs)[0], minlength=len(silver)) == 0
    runs = silver.select(free).runs
    return Objects.from_runs(gold.grid, Runs.concatenate([gold.runs, runs._replace(owner=runs.owner + len(gold))]))[0]
