"""Images with outlines to learn from: gold over silver, joined with the tracking markers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cellpipe.base.groups import best, expand, take
from cellpipe.masks.shape import measuring_grid
from cellpipe.model import Grid, Objects, Runs, Sequence
from cellpipe.model.runs import overlaps

NEW, UNKNOWN = -1, -2  # in place of a predecessor
UNSURE = -1  # in place of a label: the pixel is left out of the loss
WIDEST_MARGIN = 50  # of the challenge's fields of interest
RIM = 0.4  # cell radii around an outline that count as background in a partly annotated frame


@dataclass(frozen=True, eq=False)
class Annotated:
    """One movie to learn from.

    Attributes
    ----------
    image : gives the raw frame for each index.
    cells : the outlines.
    before : each cell's predecessor in the frame before; NEW if it has none, UNKNOWN if that is not outlined.
    skipped : the boxes of the markers that have no outline, as (marker, first or past the last, (t, [z,] y, x)).
    frames : those that are annotated.
    depth : how many successive frames are the slices of one raw frame.
    partial : whether cells may lack both an outline and a marker.
    """

    image: Callable[[int], np.ndarray]
    cells: Objects
    before: np.ndarray
    skipped: np.ndarray
    frames: np.ndarray
    depth: int = 1
    partial: bool = False

    @classmethod
    def joined(cls, image: Callable[[int], np.ndarray], cells: Objects, markers: Sequence) -> "Annotated":
        """Give each outline the lineage of the marker in it. One that holds several markers is no cell."""
        marker, cell, shared = overlaps(markers.objects.runs, cells.runs)
        held = take(cell, best(marker, shared, len(markers.objects)))
        single = np.bincount(held[held >= 0], minlength=len(cells)) <= 1
        held = take(np.where(single, np.cumsum(single) - 1, -1), held)
        cells, frame = cells.select(single), markers.objects.frame
        before = np.full(len(cells), UNKNOWN)
        if markers.lineage is not None:
            parent = markers.lineage.parent
            known = (take(held, parent) >= 0) & (frame[parent] == frame - 1)
            before[held[held >= 0]] = np.where(parent < 0, NEW, np.where(known, held[parent], UNKNOWN))[held >= 0]
        boxes = np.stack([np.column_stack([frame + end, side]) for end, side in enumerate(markers.objects.box)], axis=1)
        return cls(image, cells, before, boxes[held < 0], np.unique(cells.frame))

    def in_slices(self, drawn: Objects) -> "Annotated":
        """This 3D movie as a 2D one of its slices, under the outlines that were `drawn` in single slices."""
        depth, cells = self.cells.grid.shape[0], overlaid(_sliced(drawn), _sliced(self.cells))
        frames = np.union1d(cells.frame, self.frames[:, None] * depth + np.arange(depth))
        # A marker without an outline may belong to a cell in any slice nearby.
        radius = np.quantile(cells.radius, 0.75) if len(cells) else 0
        reach = int(np.ceil(1.5 * radius / measuring_grid(self.cells).scale[0]))
        low, high = (self.skipped[:, :, 1] + [-reach, reach]).clip(0, depth).T
        t, marker = expand(self.skipped[:, 0, 0] * depth + low, high - low)
        boxes = np.concatenate([np.stack([t, t + 1], axis=1)[:, :, None], self.skipped[marker, :, 2:]], axis=2)
        middle = np.ravel_multi_index(tuple((boxes.sum(axis=1).T - 1) // 2), (cells.grid.frames, *cells.grid.shape))
        skipped = boxes[np.isin(t, frames) & (cells.at(middle) < 0)]
        return Annotated(self.image, cells, np.full(len(cells), UNKNOWN), skipped, frames, depth)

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
        unsure[..., self.margin : -self.margin or None, self.margin : -self.margin or None] = self.partial
        reach = np.ceil(1.5 * self.radius / grid.scale).astype(int)
        for low, high in self.skipped[self.skipped[:, 0, 0] == t, :, 1:]:
            unsure[tuple(map(slice, np.maximum(low - reach, 0), high + reach))] = True
        if self.partial:
            from scipy.ndimage import maximum_filter

            unsure &= ~maximum_filter(labels > 0, 2 * (max(2, RIM * self.radius) / grid.scale).astype(int) + 1)
        labels[unsure & (labels == 0)] = UNSURE
        return labels

    @cached_property
    def radius(self) -> float:
        return float(np.median(self.cells.radius))


def _sliced(volumes: Objects) -> Objects:
    """Each object's part in each slice, as the objects of a 2D movie. A pixel's flat index stays the same."""
    (depth, *shape), runs = volumes.grid.shape, volumes.runs
    grid = Grid(tuple(shape), range(volumes.grid.frames * depth), volumes.grid.spacing[1:])
    part = np.unique(runs.start // grid.voxels * len(volumes) + runs.owner, return_inverse=True)[1]
    return Objects.from_runs(grid, runs._replace(owner=part))[0]


def overlaid(gold: Objects, silver: Objects) -> Objects:
    """The `gold` outlines, and the `silver` ones that meet none of them."""
    free = np.bincount(overlaps(silver.runs, gold.runs)[0], minlength=len(silver)) == 0
    runs = silver.select(free).runs
    return Objects.from_runs(gold.grid, Runs.concatenate([gold.runs, runs._replace(owner=runs.owner + len(gold))]))[0]
