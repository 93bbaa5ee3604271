"""What GEFF, TrackMate XML and CSV files hold: nodes with a time and a place, and the links between them."""

from dataclasses import dataclass, field, replace

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.base.groups import distinct, find, heads, take
from cellpipe.base.neighbours import Finder, norm
from cellpipe.io import units
from cellpipe.io.times import JITTER, Timing, timing
from cellpipe.model import Grid, Lineage, Objects, Sequence
from cellpipe.model.lineage import CORRECTED, link_column
from cellpipe.model.objects import ROW
from cellpipe.model.points import as_balls

LINK_COLUMNS = ("confidence", "division_confidence", CORRECTED)  # what we read about a link
AT_CENTROID = 0.1  # pixel widths; a node this close to a mask's centroid is that mask's, whatever lies under it
NEAR_CENTROID = 1.0  # pixels; under the right pixel size most nodes are this close to a centroid
MOST_NODES = 0.9
SIZE_DIGITS = 6  # significant ones, in a pixel size or an interval that is worked out from a table


@dataclass(frozen=True, eq=False)
class Graph:
    """Nodes and links as a file states them.

    Attributes
    ----------
    position
        ([z,] y, x), in pixels unless `physical`.
    edges
        Pairs of `ids`, in either order; None where nothing was tracked.
    links
        Columns of `LINK_COLUMNS`, with a row for each edge.
    track
        Each node's track label, if the file is one of ours.
    row
        Each node's place in its file, from 1, if some were left out.
    spacing, unit
        A pixel's size, where the file gives it.
    physical
        Whether the positions are in `unit`, with the pixels' size unknown.
    counts_frames
        Whether `time` counts frames.
    seconds
        That a step of 1 in `time` stands for, where known.
    optional_links
        Whether the caller links anew, so that links which are no lineage are left out and not refused.
    """

    ids: np.ndarray
    time: np.ndarray
    position: np.ndarray
    edges: np.ndarray | None
    links: dict[str, np.ndarray] = field(default_factory=dict)
    track: np.ndarray | None = None
    row: np.ndarray | None = None
    spacing: tuple[float, ...] = ()
    unit: str | None = None
    physical: bool = False
    counts_frames: bool = True
    seconds: float | None = None
    optional_links: bool = False

    def as_points(self, spacing: tuple[float, ...] = (), unit: str | None = None) -> Sequence:
        """The nodes as points. The user's `spacing` and `unit` overrule the file's. A constant z is left out."""
        if not len(self.ids):
            raise InputError("it holds no points")
        position = self.position.astype(float)
        if position.shape[1] == 3 and not np.ptp(position[:, 0]):
            position = position[:, 1:]
        frames = timing(self.time, self.counts_frames)
        grid = Grid((1,) * position.shape[1], frames.numbers, interval=self._interval(frames.step))
        grid = grid.with_spacing(spacing, unit) if len(spacing) else grid.with_spacing(self.spacing, self.unit)
        if self.physical:
            position = position / self._pixel_size(grid) if grid.unit else position
        objects, node = as_balls(frames.frame, position, grid)
        objects = objects.with_columns(**{ROW: node + 1 if self.row is None else self.row[node]})
        found = np.argsort(node)
        label = None if self.track is None else self.track[node]
        return Sequence(objects, self._lineage(objects, found, label))

    def over(self, masks: Sequence, label: np.ndarray | None = None) -> Sequence:
        """Masks with this lineage. A node's mask has its `label` or else lies at its position.

        A mask without a node is a track of its own. A track has its first mask's label, unless that is taken.
        The masks take the pixel size and the interval from the graph where they have none.
        """
        frame, step = self._frames_of(masks.grid)
        masks = masks.with_grid(self._calibrated(masks, frame, step, label))
        found = self._by_position(masks, frame) if label is None else masks.labelled(frame, label)
        order = np.argsort(found)
        if len(twice := order[~heads(found[order]) & (found[order] >= 0)]):
            raise InputError(
                f"node {self.ids[twice[0]]} shares its mask in frame {frame[twice[0]]} with another; "
                "export a label image in which each cell of a frame has its own label"
            )
        lineage = self._lineage(masks.objects, found, None)
        if lineage is None:
            return replace(masks, lineage=None, given_labels=masks.labels)
        if masks.lineage and np.array_equal(lineage.parent, masks.lineage.parent):
            lineage = replace(masks.lineage, columns=lineage.columns | masks.lineage.columns)
        else:
            first_label = masks.labels[lineage.tracks.first][lineage.tracks.index]
            lineage = Lineage.from_labels(lineage.parent, masks.objects.frame, first_label, **lineage.columns)
        return replace(masks, lineage=lineage, given_labels=None)

    def _by_position(self, masks: Sequence, frame: np.ndarray) -> np.ndarray:
        """Each node's mask, or -1. Positions without a unit are pixels, unless only another scale fits the masks."""
        position = self._in_plane(masks.grid)
        if self.physical:
            return _at(masks.objects, frame, position / self._pixel_size(masks.grid))
        found = _at(masks.objects, frame, position)
        if (found < 0).any() or len(distinct(found)) < len(found):
            sides = self._sides_that_fit(masks, frame, None)
            return _at(masks.objects, frame, position / sides) if sides else found
        return found

    # Time and size

    def _interval(self, step: float) -> float | None:
        return None if self.seconds is None or np.isnan(step) else significant(self.seconds * step)

    def _frames_of(self, grid: Grid) -> tuple[np.ndarray, float]:
        """Each node's frame in a label image, and the step in `time` from one of its frames to the next."""
        is_index = (self.time % 1 == 0) & (self.time >= 0) & (self.time < grid.frames)
        if not len(self.time) or (is_index.all() and self.counts_frames):
            return self.time.astype(int), 1
        own = timing(self.time, self.counts_frames)
        if self.counts_frames and own.step == 1:
            wrong = self.time[~is_index][0]
            raise InputError(f"time {wrong:g} is no index, from 0, of the label image's {grid.frames} frames")
        return self._aligned(own, grid)

    def _aligned(self, own: Timing, grid: Grid) -> tuple[np.ndarray, float]:
        """Set frames that were worked out from times against those of a label image, which may have more."""
        if len(own.numbers) == grid.frames:
            return own.frame, own.step
        interval = self._interval(own.step)
        stride = max(1, round(interval / grid.interval)) if interval and grid.interval else 1
        step = own.step / stride
        first = self.time.min() / step
        if (
            not abs(first - np.rint(first)) <= JITTER
            or not 0 <= np.rint(first) < grid.frames - own.frame.max() * stride
        ):
            raise InputError(
                f"its times from {self.time.min():g} to {self.time.max():g} do not fit the label image's "
                f"{grid.frames} frames; check --labels, or name the frames' indices with --columns frame=NAME"
            )
        return own.frame * stride + round(first), step

    def _calibrated(self, masks: Sequence, frame: np.ndarray, step: float, label: np.ndarray | None) -> Grid:
        """The masks' grid, with what only the graph knows."""
        grid = masks.grid
        if grid.interval is None:
            grid = replace(grid, interval=self._interval(step))
        if grid.spacing_known or not len(frame):
            return grid
        if not self.physical:
            return grid.with_spacing(self.spacing, self.unit) if len(self.spacing) >= grid.ndim else grid
        if sides := self._sides_that_fit(masks, frame, label):
            return grid.with_spacing(sides, self.unit)
        if label is not None:
            return grid
        example = ",".join(f"{axis.upper()}um" for axis in grid.axes)
        raise InputError(
            f"its positions are in {self.unit}s, but the label image has no pixel size; give --spacing {example}"
        )

    def _sides_that_fit(self, masks: Sequence, frame: np.ndarray, label: np.ndarray | None) -> tuple[float, ...]:
        """The pixel size that puts the nodes on the centroids, if the ratio of their means or the masks' own does."""
        objects = masks.objects
        position = self._in_plane(masks.grid)
        centroid = objects.centroid
        if label is not None:
            centroid = take(centroid, masks.labelled(frame, label), np.nan)
        if not len(centroid) or not ((centroid.mean(axis=0) > 0) & (position.mean(axis=0) > 0)).all():
            return ()
        finder = Finder(objects.centroid, objects.frame)
        for sides in (position.mean(axis=0) / centroid.mean(axis=0), np.array(masks.grid.spacing)):
            distance = finder.nearest(position / sides, frame, 1)[1][:, 0]
            if np.mean(distance < NEAR_CENTROID) >= MOST_NODES:
                return tuple(map(significant, sides))
        return ()

    def _pixel_size(self, grid: Grid) -> np.ndarray:
        """A grid's spacing in the unit of the positions."""
        factor = units.METRES[grid.unit] / units.METRES[self.unit] if grid.unit and self.unit else 1
        return np.array(grid.spacing) * factor

    def _in_plane(self, grid: Grid) -> np.ndarray:
        """The positions along the axes that a label image has."""
        if self.position.shape[1] < grid.ndim:
            raise InputError("its nodes have no z, but the label image is 3D; check --labels and --axes")
        return self.position[:, -grid.ndim :]

    # Links

    def _lineage(self, objects: Objects, found: np.ndarray, label: np.ndarray | None) -> Lineage | None:
        """`found` gives each node's object, or -1, and `label` each object's track where that is known."""
        if self.edges is None:
            return None
        try:
            before, after = self._linked_objects(self.edges, objects, found)
        except InputError:
            if self.optional_links:
                return None
            raise
        parent = np.full(len(objects), -1)
        parent[after] = before
        columns = {name: link_column(len(objects), after, values) for name, values in self.links.items()}
        if label is None:
            return Lineage.from_parents(parent, objects.frame, **columns)
        return Lineage.from_labels(parent, objects.frame, label, **columns)

    def _linked_objects(self, edges: np.ndarray, objects: Objects, found: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The earlier and the later object of each edge."""
        order = np.argsort(self.ids, kind="stable")
        if not (is_first := heads(self.ids[order])).all():
            raise InputError(f"two nodes have the id {self.ids[order][~is_first][0]}; mend one")
        nodes = take(order, find(self.ids[order], edges))
        if (nodes < 0).any():
            raise InputError(f"a link names node {edges[nodes < 0][0]}, which is not listed; mend the link")
        if len(bare := nodes[found[nodes] < 0]):
            raise InputError(f"node {self.ids[bare[0]]} has no mask in the label image; check --labels")
        before, after = np.sort(found[nodes], axis=1).T
        if len(level := nodes[objects.frame[before] == objects.frame[after]]):
            one, other = self.ids[level[0]]
            raise InputError(f"nodes {one} and {other} are linked within one frame; remove the link")
        child_of_link = distinct(after * len(objects) + before) // max(len(objects), 1)
        if len(merged := child_of_link[~heads(child_of_link)]):
            raise InputError(
                f"node {self.ids[found == merged[0]][0]} has two predecessors, which no lineage can hold; "
                "track without merging, or link its nodes anew with track-graph"
            )
        return before, after


def significant(value: float) -> float:
    """A value that was worked out from rounded ones, without the digits that mean nothing."""
    return float(f"{value:.{SIZE_DIGITS}g}")


def in_common_unit(position: np.ndarray, spellings: list[str | None]) -> tuple[np.ndarray, str | None]:
    """Positions in one unit, and that unit, if each axis has a unit of length; else as they are, and None."""
    names = [units.length_unit(spelling) for spelling in spellings]
    if None in names:
        return position, None
    factors, unit = units.in_one_unit([(1.0, str(name)) for name in names])
    return position * factors, unit


def _at(objects: Objects, frame: np.ndarray, position: np.ndarray) -> np.ndarray:
    """The object whose centroid is at each position; else the one under it; else one whose centroid is close."""
    in_widths = position * objects.grid.scale
    nearest = Finder(objects.position, objects.frame).nearest(in_widths, frame, 1)[0][:, 0]
    distance = norm(take(objects.position, nearest, np.inf) - in_widths)
    found = np.where(distance < AT_CENTROID, nearest, objects.under(frame, position))
    return np.where((found < 0) & (distance < take(objects.radius, nearest, 0)), nearest, found)
