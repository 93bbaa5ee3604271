"""What GEFF, TrackMate XML and CSV files hold: nodes with a time and a place, and the links between them."""

from dataclasses import dataclass, replace

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.base.groups import distinct, find, heads, take
from cellpipe.base.neighbours import Finder
from cellpipe.model import Grid, Lineage, Objects, Sequence
from cellpipe.model.objects import ROW
from cellpipe.model.points import as_balls


@dataclass(frozen=True, eq=False)
class Graph:
    """`edges` are pairs of `ids`, in either order; None where nothing was tracked."""

    ids: np.ndarray
    time: np.ndarray
    position: np.ndarray
    edges: np.ndarray | None

    def as_points(self, spacing: tuple[float, ...] = ()) -> Sequence:
        """The nodes as points. A z that never changes is left out."""
        if not len(self.ids):
            raise InputError("it holds no points")
        flat = self.position.shape[1] == 3 and not np.ptp(self.position[:, 0])
        frame, numbers = _frames(self.time)
        position = self.position[:, int(flat) :].astype(float)
        objects, node = as_balls(frame, position, Grid((1,) * position.shape[1], numbers).with_spacing(spacing))
        objects = objects.with_columns(**{ROW: node + 1})
        return Sequence(objects, self._lineage(objects, np.argsort(node)))

    def over(self, masks: Sequence, label: np.ndarray | None = None) -> Sequence:
        """Masks with this lineage. A node's mask has its `label` or else lies at its position, in pixels.

        A mask without a node is a track of its own. Masks that already have this very lineage keep their labels.
        """
        objects, frame = masks.objects, self.time.astype(int)
        if len(wrong := self.time[(self.time != frame) | (frame < 0) | (frame >= masks.grid.frames)]):
            raise InputError(f"time {wrong[0]:g} is no index, from 0, of the label image's {masks.grid.frames} frames")
        found = _at(objects, frame, self.position) if label is None else _labelled(masks, frame, label)
        order = np.argsort(found)
        if len(twice := order[~heads(found[order]) & (found[order] >= 0)]):
            raise InputError(
                f"node {self.ids[twice[0]]} shares its mask in frame {frame[twice[0]]} with another; "
                "export a label image in which each cell of a frame has its own label"
            )
        lineage = self._lineage(objects, found)
        if lineage and masks.lineage and np.array_equal(lineage.parent, masks.lineage.parent):
            return masks
        return replace(masks, lineage=lineage, given_labels=None)

    def _lineage(self, objects: Objects, found: np.ndarray) -> Lineage | None:
        """`found` gives each node's object, or -1."""
        if self.edges is None:
            return None
        order = np.argsort(self.ids, kind="stable")
        if not (first := heads(self.ids[order])).all():
            raise InputError(f"two nodes have the id {self.ids[order][~first][0]}; mend one")
        nodes = take(order, find(self.ids[order], self.edges))
        if (nodes < 0).any():
            raise InputError(f"a link names node {self.edges[nodes < 0][0]}, which is not listed; mend the link")
        if len(bare := nodes[found[nodes] < 0]):
            raise InputError(f"node {self.ids[bare[0]]} has no mask in the label image; check --labels")
        before, after = np.sort(found[nodes], axis=1).T
        if len(level := nodes[objects.frame[before] == objects.frame[after]]):
            raise InputError("nodes {} and {} are linked within one frame; remove the link".format(*self.ids[level[0]]))
        after, before = np.divmod(distinct(after * len(objects) + before), max(len(objects), 1))
        if len(joined := after[~heads(after)]):
            node = self.ids[found == joined[0]][0]
            raise InputError(f"node {node} has two predecessors, which no lineage can hold; track without merging")
        parent = np.full(len(objects), -1)
        parent[after] = before
        return Lineage.from_parents(parent, objects.frame)


def _frames(time: np.ndarray) -> tuple[np.ndarray, range]:
    """Each time's frame, and the frames' numbers: the times themselves if they are whole, else from 0."""
    times = distinct(time)
    if not (times % 1).any() and 0 <= times[0] <= times[-1] < 2**53:
        step = int(np.gcd.reduce(np.diff(times).astype(int))) or 1
        return ((time - times[0]) // step).astype(int), range(int(times[0]), int(times[-1]) + 1, step)
    steps = np.diff(times) / np.median(np.diff(times)) if len(times) > 1 else np.zeros(0)
    if (np.abs(steps - np.rint(steps)) > 0.2).any() or (steps < 0.5).any() or steps.sum() > 2**53:
        raise InputError("its times are not evenly spaced; give each point a frame number")
    frames = np.append(0, np.cumsum(np.rint(steps))).astype(int)
    return frames[np.searchsorted(times, time)], range(frames[-1] + 1)


def _labelled(masks: Sequence, frame: np.ndarray, label: np.ndarray) -> np.ndarray:
    values = distinct(masks.labels)
    key, own = masks.objects.frame * len(values) + find(values, masks.labels), find(values, label.astype(np.int64))
    order = np.argsort(key)
    return np.where(own < 0, -1, take(order, find(key[order], frame * len(values) + own)))


def _at(objects: Objects, frame: np.ndarray, position: np.ndarray) -> np.ndarray:
    """The object whose centroid is at each position; else the one under it; else one whose centroid is close."""
    grid = objects.grid
    if position.shape[1] < grid.ndim:
        raise InputError("its nodes have no z, but the label image is 3D; check --labels and --axes")
    position = position[:, -grid.ndim :]
    near, far = (
        each[:, 0] for each in Finder(objects.position, objects.frame).nearest(position * grid.scale, frame, 1)
    )
    pixel = np.ravel_multi_index((frame, *np.rint(position).astype(int).T), (grid.frames, *grid.shape), "clip")
    under = np.where(far < 0.1, near, objects.at(pixel))
    return np.where((under < 0) & (far < take(objects.radius, near, 0)), near, under)
