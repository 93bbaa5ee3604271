"""Images with outlines to learn from: gold over silver, joined with the tracking markers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cellpipe.base.groups import best, expand, take
from cellpipe.masks.shape import measuring_grid
from cellpipe.model import Grid, Objects, Runs, Sequence
from cellpipe.model.runs import overlaps

NEW = -1  # in place of a predecessor: the cell has none
UNKNOWN = -2  # in place of a predecessor: it is not outlined
UNSURE = -1  # in place of a label: the pixel is left out of the loss
WIDEST_MARGIN = 50  # pixels, of the challenge's fields of interest
MARGINS_IN_SIDE = 8  # at least; a small frame would else be all margin
MARKER_REACH = 1.5  # cell radii around a marker without an outline, where its cell may lie
LARGE_SLICE = 0.75  # the quantile of the radii in single slices that stands for the cells' own
RIM = 0.4  # cell radii around an outline that count as background in a partly annotated frame
THINNEST_RIM = 2  # pixel widths


@dataclass(frozen=True, eq=False)
class Annotated:
    """One movie to learn from.

    Attributes
    ----------
    image
        Gives the raw frame for each index. Our frame t lies in raw frame ``t // depth``.
    cells
        The outlines.
    before
        Each cell's predecessor in the frame before, or NEW or UNKNOWN.
    skipped
        The boxes of the markers that have no outline, as (marker, first or past the last, (t, [z,] y, x)).
    frames
        The indices of those that are annotated.
    depth
        How many successive frames are the slices of one raw frame.
    partial
        Whether cells may lack both an outline and a marker.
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
        outline = take(cell, best(marker, shared, len(markers.objects)))  # of each marker, or -1
        is_single = np.bincount(outline[outline >= 0], minlength=len(cells)) <= 1
        cells = cells.select(is_single)
        outline = take(np.where(is_single, np.cumsum(is_single) - 1, -1), outline)
        is_outlined = outline >= 0

        frame = markers.objects.frame
        before = np.full(len(cells), UNKNOWN)
        if markers.lineage is not None:
            parent = markers.lineage.parent
            follows_an_outline = (take(outline, parent) >= 0) & (frame[parent] == frame - 1)
            predecessor = np.where(follows_an_outline, outline[parent], UNKNOWN)
            predecessor[parent < 0] = NEW
            before[outline[is_outlined]] = predecessor[is_outlined]

        low, high = markers.objects.box
        boxes = np.stack([np.column_stack([frame, low]), np.column_stack([frame + 1, high])], axis=1)
        return cls(image, cells, before, boxes[~is_outlined], np.unique(cells.frame))

    def in_slices(self, drawn: Objects) -> "Annotated":
        """This 3D movie as a 2D one of its slices, under the outlines that were `drawn` in single slices."""
        depth = self.cells.grid.shape[0]
        cells = overlaid(_sliced(drawn), _sliced(self.cells))
        frames = np.union1d(cells.frame, self.frames[:, None] * depth + np.arange(depth))

        # A marker without an outline may belong to a cell in any slice nearby.
        radius = np.quantile(cells.radius, LARGE_SLICE) if len(cells) else 0
        reach = int(np.ceil(MARKER_REACH * radius / measuring_grid(self.cells).scale[0]))
        raw_frame = self.skipped[:, 0, 0]
        first_z, stop_z = (self.skipped[:, :, 1] + [-reach, reach]).clip(0, depth).T
        t, marker = expand(raw_frame * depth + first_z, stop_z - first_z)
        in_time = np.stack([t, t + 1], axis=1)[:, :, None]
        in_plane = self.skipped[marker, :, 2:]
        boxes = np.concatenate([in_time, in_plane], axis=2)

        middle = np.ravel_multi_index(tuple((boxes.sum(axis=1).T - 1) // 2), (cells.grid.frames, *cells.grid.shape))
        still_skipped = np.isin(t, frames) & (cells.at(middle) < 0)
        return Annotated(self.image, cells, np.full(len(cells), UNKNOWN), boxes[still_skipped], frames, depth)

    @cached_property
    def margin(self) -> int:
        """The width, in pixels, of the band along the sides that no outlined cell lies wholly in.

        Annotators leave out the cells beyond their field of interest, so that band is not known to be background.
        """
        low, high = self.cells.box
        sides = np.array(self.cells.grid.shape[-2:])
        least_reach_inwards = np.minimum(high[:, -2:], sides - low[:, -2:]).min()
        return int(min(least_reach_inwards - 1, WIDEST_MARGIN, sides.min() // MARGINS_IN_SIDE))

    @cached_property
    def radius(self) -> float:
        """Of the typical cell, in pixel widths."""
        return float(np.median(self.cells.radius))

    def labels(self, t: int) -> np.ndarray:
        """Frame `t` with each cell's index plus 1, 0 for the background, and UNSURE where a cell may be left out."""
        labels = self.cells.paint(np.arange(1, len(self.cells) + 1, dtype=np.int32), t)
        unsure = self._far_from_outlines(labels) if self.partial else self._at_sides_or_markers(t)
        labels[unsure & (labels == 0)] = UNSURE
        return labels

    def _far_from_outlines(self, labels: np.ndarray) -> np.ndarray:
        from scipy.ndimage import maximum_filter

        rim = (max(THINNEST_RIM, RIM * self.radius) / self.cells.grid.scale).astype(int)
        return ~maximum_filter(labels > 0, 2 * rim + 1)

    def _at_sides_or_markers(self, t: int) -> np.ndarray:
        grid = self.cells.grid
        height, width = grid.shape[-2:]
        unsure = np.ones(grid.shape, bool)
        unsure[..., self.margin : height - self.margin, self.margin : width - self.margin] = False
        reach = np.ceil(MARKER_REACH * self.radius / grid.scale).astype(int)
        in_this_frame = self.skipped[:, 0, 0] == t
        for low, high in self.skipped[in_this_frame, :, 1:]:
            unsure[*map(slice, np.maximum(low - reach, 0), high + reach)] = True
        return unsure


def _sliced(volumes: Objects) -> Objects:
    """Each object's part in each slice, as the objects of a 2D movie. A pixel's flat index stays the same."""
    depth, *shape = volumes.grid.shape
    grid = Grid(tuple(shape), range(volumes.grid.frames * depth), volumes.grid.spacing[1:])
    runs = volumes.runs
    plane = runs.start // grid.voxels
    _, part = np.unique(plane * len(volumes) + runs.owner, return_inverse=True)
    return Objects.from_runs(grid, runs._replace(owner=part))[0]


def overlaid(gold: Objects, silver: Objects) -> Objects:
    """The `gold` outlines, and the `silver` ones that meet none of them.

    >>> gold, silver = (Sequence.from_array(np.array([[row]])).objects for row in ([1, 0, 0, 0], [1, 1, 0, 2]))
    >>> Sequence(overlaid(gold, silver)).to_array()
    array([[[1, 0, 0, 2]]])
    """
    meets_gold, _, _ = overlaps(silver.runs, gold.runs)
    added = silver.select(np.bincount(meets_gold, minlength=len(silver)) == 0).runs
    added = added._replace(owner=added.owner + len(gold))
    return Objects.from_runs(gold.grid, Runs.concatenate([gold.runs, added]))[0]
