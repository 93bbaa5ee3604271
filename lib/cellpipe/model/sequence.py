"""A movie's masks with their labels, and their lineage where there is one."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.base.groups import distinct, find, take
from cellpipe.model import exports, spool
from cellpipe.model.corrections import Correction
from cellpipe.model.frames import Frames
from cellpipe.model.grid import MAX_OBJECTS, Grid
from cellpipe.model.lineage import Lineage
from cellpipe.model.objects import MOTION, POINT, Objects
from cellpipe.model.runs import Runs, encode, overlaps

CANDIDATES = "candidates"  # aside: a segmenter's doubtful masks, disjoint from the masks
REPLACED = "replaced"  # aside: the input's masks that a repair changed or dropped


@dataclass(frozen=True, eq=False)
class Sequence:
    """What tools read and write.

    Attributes
    ----------
    given_labels
        The objects' values in the label images, for a sequence without lineage.
    history
        The command lines that made it, oldest first.
    aside
        Masks in the same frames that travel with these but are not among them: `CANDIDATES` and `REPLACED`.
    corrections
        A person's decisions that the lineage obeys, oldest first.
    """

    objects: Objects
    lineage: Lineage | None = None
    given_labels: np.ndarray | None = None
    history: tuple[str, ...] = ()
    aside: dict[str, Objects] = field(default_factory=dict)
    corrections: tuple[Correction, ...] = ()

    def __post_init__(self) -> None:
        grid = self.grid
        aside = {}
        for name, masks in self.aside.items():
            if (masks.grid.frames, masks.grid.shape) != (grid.frames, grid.shape):
                raise ValueError(f"the masks {name!r} lie in other frames than the sequence; use Sequence.stretch")
            aside[name] = masks if masks.grid == grid else replace(masks, grid=grid)
        object.__setattr__(self, "aside", aside)

    @classmethod
    def from_runs(cls, grid: Grid, images: Iterable[Runs]) -> "Sequence":
        """Collect the runs of label images, in the order of time and owned by their labels.

        An object is one label in one image. The masks of a large movie go to scratch space.
        """
        collected = spool.Spool(grid)
        labels = [np.zeros(0, np.int64)]
        for runs, label_of_owner in _in_batches(grid, images):
            objects, owner = Objects.from_runs(grid, runs)
            collected.add(objects)
            labels.append(label_of_owner[owner])
        return cls(collected.objects(), given_labels=np.concatenate(labels))

    @classmethod
    def from_array(cls, masks: np.ndarray, spacing: tuple[float, ...] = (), check: bool = True) -> "Sequence":
        """The objects of a label array.

        Parameters
        ----------
        masks
            With the axes (t, [z,] y, x), and 0 for the background.
        spacing
            A voxel's size along ([z,] y, x), in any one unit.
        check
            Whether to refuse an array that does not look like masks.

        Examples
        --------
        >>> Sequence.from_array(np.array([[[7, 7, 0, 2]], [[0, 7, 0, 0]]])).objects.area
        array([2, 1, 1])
        """
        grid = Grid(masks.shape[1:], range(len(masks)), spacing, spacing_known=len(spacing) > 0)
        return cls.from_runs(grid, (encode(frame, t * grid.voxels, check) for t, frame in enumerate(masks)))

    @classmethod
    def joined(cls, grid: Grid, parts: Iterable["Sequence"]) -> "Sequence":
        """Consecutive stretches or single frames as one movie on `grid`, in scratch space if it is large.

        Masks, columns and what is aside are joined, and given labels if every part has them; lineages are not.
        """
        masks = spool.Spool(grid)
        aside: dict[str, spool.Spool] = {}
        labels = []
        first_frame = 0
        for part in parts:
            masks.add(part.objects, first_frame)
            for name, objects in part.aside.items():
                aside.setdefault(name, spool.Spool(grid)).add(objects, first_frame)
            labels.append(part.given_labels)
            first_frame += part.grid.frames
        known = [own for own in labels if own is not None]
        given_labels = np.concatenate(known) if len(known) == len(labels) else None
        return cls(masks.objects(), None, given_labels, aside={name: own.objects() for name, own in aside.items()})

    @property
    def grid(self) -> Grid:
        return self.objects.grid

    @cached_property
    def labels(self) -> np.ndarray:
        """Each object's value in the label images: its track, else its given label, else from 1 in every frame."""
        if self.lineage is not None:
            return self.lineage.track
        if self.given_labels is not None:
            return self.given_labels
        return np.arange(len(self.objects)) - self.objects.bounds[self.objects.frame] + 1

    @property
    def numbers(self) -> np.ndarray:
        """Each object's frame number."""
        return np.asarray(self.grid.numbers)[self.objects.frame]

    @property
    def is_points(self) -> bool:
        """Whether the objects only stand for points, so that their masks mean nothing."""
        return POINT in self.objects.columns

    @property
    def place(self) -> np.ndarray:
        """Each object's centroid or point, in pixels."""
        return self.objects.columns[POINT] if self.is_points else self.objects.centroid

    @cached_property
    def speed(self) -> np.ndarray:
        """The way from each object's predecessor, in pixel widths for each frame number; NaN without one."""
        return self.speed_of(np.arange(len(self.objects)))

    def speed_of(self, ids: np.ndarray) -> np.ndarray:
        """The `speed` of some objects."""
        if self.lineage is None:
            return np.full(len(ids), np.nan)
        parent = self.lineage.parent[ids]
        way = np.linalg.norm((self.place[ids] - self.place[parent]) * self.grid.aspect, axis=1)
        elapsed = (self.objects.frame[ids] - self.objects.frame[parent]) * self.grid.numbers.step
        return np.where(parent >= 0, way / np.maximum(elapsed, 1), np.nan)

    def labelled(self, frame: np.ndarray, label: np.ndarray) -> np.ndarray:
        """The object that has each `label` in the `frame` with that index, or -1."""
        values = distinct(self.labels)
        own_key = self.objects.frame * len(values) + find(values, self.labels)
        order = np.argsort(own_key)
        value = find(values, label.astype(np.int64))
        return np.where(value < 0, -1, take(order, find(own_key[order], frame * len(values) + value)))

    def named_by(self, number: int, place: tuple[float, ...]) -> int:
        """The mask under a `place`, in pixels, of the frame with this `number`, or the nearest point; else -1."""
        if number not in self.grid.numbers:
            return -1
        t = self.grid.numbers.index(number)
        first, stop = self.objects.bounds[t : t + 2].tolist()
        if first == stop:
            return -1
        if self.is_points:
            return first + int(np.argmin(np.linalg.norm((self.place[first:stop] - place) * self.grid.aspect, axis=1)))
        (own,) = self.objects.in_frame(t).under(np.zeros(1), np.array([place])).tolist()
        return -1 if own < 0 else first + own

    # For other programs

    @property
    def frames(self) -> Frames:
        """The (t, [z,] y, x) label array, of which a frame is painted only when it is asked for.

        Examples
        --------
        >>> Sequence.from_array(np.array([[[7, 7, 0]], [[0, 7, 2]]])).frames[1]
        array([[0, 7, 2]], dtype=uint32)
        """
        fits = self.labels.max(initial=0) < 2**32
        return Frames(self.objects, self.labels.astype(np.uint32) if fits else self.labels)

    def to_array(self) -> np.ndarray:
        """The whole (t, [z,] y, x) label array."""
        return Frames(self.objects, self.labels)[:]

    def to_table(self) -> exports.Table:
        """Columns with a row for each object, by track and then by frame. docs/results.md describes them."""
        return exports.object_table(self, exports.table_order(self))

    def to_napari(self) -> list[exports.Layer]:
        """napari's layers, each as (data, keywords, kind): the lazy masks, and the tracks with their divisions.

        Examples
        --------
        >>> for layer in result.to_napari():  # doctest: +SKIP
        ...     viewer.add_layer(napari.layers.Layer.create(*layer))
        """
        return exports.napari_layers(self)

    # Parts and variants. These keep the lineage, what is aside and the corrections in step with the masks.

    def with_grid(self, grid: Grid) -> "Sequence":
        """The same frames under other numbers, or with another spacing or interval."""
        if grid is self.grid:
            return self
        if grid.numbers != self.grid.numbers:
            grid = replace(grid, whole=None)
        new_number = dict(zip(self.grid.numbers, grid.numbers))
        corrections = tuple(correction.renumbered(new_number) for correction in self.corrections)
        if self.is_points and not np.array_equal(grid.aspect, self.grid.aspect):
            return replace(self._drawn_anew(grid), corrections=corrections)
        return replace(self, objects=replace(self.objects, grid=grid), corrections=corrections)

    def _drawn_anew(self, grid: Grid) -> "Sequence":
        """These points as balls that are round under another spacing. That changes their order within a frame."""
        from cellpipe.model.points import as_balls

        balls, was = as_balls(self.objects.frame, self.place, grid)
        balls = balls.with_columns(**{name: column[was] for name, column in self.objects.columns.items()})
        if self.lineage is None:
            return Sequence(balls, given_labels=self.labels[was], history=self.history)
        parent = take(np.argsort(was), self.lineage.parent[was])
        columns = {name: column[was] for name, column in self.lineage.columns.items()}
        return Sequence(balls, Lineage(parent, self.labels[was], columns), history=self.history)

    def select(self, keep: np.ndarray, bridge: bool = False) -> "Sequence":
        """The objects marked in `keep`. Links to the others are cut or, with `bridge`, go to the nearest kept ancestor.

        Tracks keep their labels; one that is cut gets a new label for each later part. The corrections that name a
        dropped object go with it, and so do the replaced masks that lie under dropped objects only.
        """
        aside = dict(self.aside)
        if REPLACED in aside:
            aside[REPLACED] = aside[REPLACED].select(~self._only_under(aside[REPLACED], ~keep))
        return replace(
            self,
            objects=self.objects.select(keep),
            lineage=self.lineage.select(keep, bridge) if self.lineage else None,
            given_labels=None if self.lineage else self.labels[keep],
            aside=aside,
            corrections=self._corrections_without(~keep),
        )

    def stretch(self, first: int, stop: int, step: int = 1) -> "Sequence":
        """Every `step`-th frame from the index `first` up to `stop`, under their own numbers.

        Tracks keep their labels, and are linked across the frames between. With a step of 1 the cost is that of the
        stretch alone, and its objects are ``objects.bounds[first]:objects.bounds[stop]`` of this sequence's.

        Examples
        --------
        >>> Sequence.from_array(np.array([[[7, 0]], [[0, 8]], [[9, 9]]])).stretch(1, 3).labels
        array([8, 9])
        """
        frames = range(self.grid.frames)[first:stop:step]
        objects = self.objects.stretch(first, stop, step)
        own: slice | np.ndarray
        if step == 1:
            own = slice(*self.objects.bounds[[frames.start, frames.stop]].tolist())
            lineage = self.lineage.stretch(own.start, own.stop) if self.lineage else None
        else:
            own = np.isin(self.objects.frame, frames)
            lineage = self.lineage.select(own, bridge=True) if self.lineage else None
            # The predicted step led to a frame that is gone.
            objects = replace(objects, columns={name: c for name, c in objects.columns.items() if name != MOTION})
        return Sequence(
            objects,
            lineage,
            given_labels=None if lineage else self.labels[own],
            history=self.history,
            aside={name: masks.stretch(first, stop, step) for name, masks in self.aside.items()},
            corrections=tuple(each for each in self.corrections if each.lies_in(objects.grid.numbers)),
        )

    def within(self, highest: int) -> "Sequence":
        """This sequence, with labels renumbered in the same order if one passes `highest`. They may still pass it."""
        if self.labels.max(initial=0) <= highest:
            return self
        packed = np.unique(self.labels, return_inverse=True)[1] + 1
        if self.lineage is not None:
            return replace(self, lineage=replace(self.lineage, track=packed))
        return replace(self, given_labels=packed if packed.max() <= highest else None)

    def _only_under(self, masks: Objects, marked: np.ndarray) -> np.ndarray:
        """Marks those of the other `masks` that overlap some of our `marked` objects, and none of the rest."""
        under_marked = np.zeros(len(masks), bool)
        under_others = np.zeros(len(masks), bool)
        for first, stop in self.objects.spans():
            mask, own, _ = overlaps(masks.runs_in(first, stop), self.objects.runs_in(first, stop))
            under_marked[mask[marked[own]]] = True
            under_others[mask[~marked[own]]] = True
        return under_marked & ~under_others

    def _corrections_without(self, marked: np.ndarray) -> tuple[Correction, ...]:
        """The corrections that name none of the `marked` objects."""

        def names_one(correction: Correction) -> bool:
            found = np.array([self.named_by(*end) for end in correction.ends])
            return bool(marked[found[found >= 0]].any())

        return tuple(correction for correction in self.corrections if not names_one(correction))


def _in_batches(grid: Grid, images: Iterable[Runs]) -> Iterator[tuple[Runs, np.ndarray]]:
    """The runs of as many images as fit in memory, with owners that count from 0, and each owner's label."""
    tables: list[Runs] = []
    labels: list[np.ndarray] = []
    owners = rows = 0
    for runs in images:
        values, owner = np.unique(runs.owner, return_inverse=True)
        if len(values) > MAX_OBJECTS:
            number = grid.numbers[runs.start[0] // grid.voxels]
            raise InputError(f"frame {number} has {len(values):,} objects, past the limit of {MAX_OBJECTS:,}")
        tables.append(runs._replace(owner=(owner + owners).astype(np.int32)))
        labels.append(values)
        owners += len(values)
        rows += len(owner)
        if rows > spool.RUNS_IN_MEMORY:
            yield Runs.concatenate(tables), np.concatenate(labels)
            tables = []
            labels = []
            owners = rows = 0
    if tables:
        yield Runs.concatenate(tables), np.concatenate(labels)
