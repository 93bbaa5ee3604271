"""A movie's masks with their labels, and their lineage where there is one."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.base.groups import take
from cellpipe.model.corrections import Correction
from cellpipe.model.grid import MAX_OBJECTS, UNITS, Grid
from cellpipe.model.lineage import Lineage
from cellpipe.model.objects import POINT, ROW, Objects
from cellpipe.model.runs import Runs, encode

CANDIDATES = "candidates"  # aside: a segmenter's doubtful masks, disjoint from the masks
REPLACED = "replaced"  # aside: the input's masks that a repair changed or dropped


@dataclass(frozen=True, eq=False)
class Sequence:
    """What tools read and write.

    Attributes
    ----------
    given_labels : the objects' values in the label images, for a sequence without lineage.
    history : the command lines that made it, oldest first.
    aside : masks on the same grid that travel with these but are not among them: `CANDIDATES` and `REPLACED`.
    corrections : a person's decisions that the lineage obeys, oldest first.
    """

    objects: Objects
    lineage: Lineage | None = None
    given_labels: np.ndarray | None = None
    history: tuple[str, ...] = ()
    aside: dict[str, Objects] = field(default_factory=dict)
    corrections: tuple[Correction, ...] = ()

    @classmethod
    def from_runs(cls, grid: Grid, images: Iterable[Runs]) -> "Sequence":
        """Collect the runs of label images, owned by their labels. An object is one label in one image."""
        tables, labels, count = [], [np.zeros(0, np.int64)], 0
        for runs in images:
            values, owner = np.unique(runs.owner, return_inverse=True)
            if len(values) > MAX_OBJECTS:
                number = grid.numbers[runs.start[0] // grid.voxels]
                raise InputError(f"frame {number} has {len(values):,} objects, past the limit of {MAX_OBJECTS:,}")
            tables.append(runs._replace(owner=(owner + count).astype(np.int32)))
            labels.append(values)
            count += len(values)
        objects, origin = Objects.from_runs(grid, Runs.concatenate(tables))
        return cls(objects, given_labels=np.concatenate(labels)[origin])

    @classmethod
    def from_array(cls, masks: np.ndarray, spacing: tuple[float, ...] = (), check: bool = True) -> "Sequence":
        """The objects of a (t, [z,] y, x) label array.

        >>> Sequence.from_array(np.array([[[7, 7, 0, 2]], [[0, 7, 0, 0]]])).objects.area
        array([2, 1, 1])
        """
        grid = Grid(masks.shape[1:], range(len(masks)), spacing, spacing_known=len(spacing) > 0)
        return cls.from_runs(grid, (encode(frame, t * grid.voxels, check) for t, frame in enumerate(masks)))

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
        """Each object's centroid in pixels, or its point as it was given."""
        return self.objects.columns[POINT] if self.is_points else self.objects.centroid

    @cached_property
    def speed(self) -> np.ndarray:
        """The way from each object's predecessor, in pixel widths for each frame number; NaN without one."""
        parent = self.lineage.parent if self.lineage else np.full(len(self.objects), -1)
        way = np.linalg.norm((self.place - take(self.place, parent, np.nan)) * self.grid.scale, axis=1)
        return way / np.maximum(self.numbers - self.numbers[parent], 1)

    def to_table(self) -> dict[str, np.ndarray]:
        """Columns with a row for each object, by track and then by frame. docs/formats.md describes them."""
        objects, grid, lineage, axes = self.objects, self.grid, self.lineage, "zyx"[-self.grid.ndim :]
        place = self.place if self.is_points else self.place.round(3)
        table = {"track" if lineage else "label": self.labels, "frame": self.numbers, **dict(zip(axes, place.T))}
        table |= {"size": objects.area} if not self.is_points else {ROW: objects.columns[ROW]}
        if lineage:
            table |= {"parent": take(lineage.tracks.label, lineage.tracks.parent, 0)[lineage.tracks.index]}
            table |= {"id": np.arange(len(objects)), "previous_id": lineage.parent, "speed": self.speed.round(4)}
            table |= {name: column.astype(float).round(4) for name, column in lineage.columns.items()}
        if not self.is_points and (grid.unit or set(grid.spacing) != {1}):
            unit = UNITS.get(grid.unit or "", "scaled").replace("µ", "u")
            table |= {f"{axis}_{unit}": along.round(9) for axis, along in zip(axes, (place * grid.spacing).T)}
            table[f"size_{unit}{grid.ndim}"] = (objects.area * np.prod(grid.spacing)).round(12)
            table |= {f"speed_{unit}": (table["speed"] * grid.spacing[-1]).round(9)} if lineage else {}
        table |= {"repair": objects.columns["repair"]} if "repair" in objects.columns and not self.is_points else {}
        order = np.argsort(self.labels if lineage else objects.frame, kind="stable")
        return {name: column[order] for name, column in table.items()}

    def to_array(self) -> np.ndarray:
        """The (t, [z,] y, x) label array."""
        return np.stack([self.objects.paint(self.labels, t) for t in range(self.grid.frames)])

    def within(self, highest: int) -> "Sequence":
        """This sequence, with labels renumbered in the same order if one passes `highest`. They may still pass it."""
        if self.labels.max(initial=0) <= highest:
            return self
        packed = np.unique(self.labels, return_inverse=True)[1] + 1
        if self.lineage is not None:
            return replace(self, lineage=replace(self.lineage, track=packed))
        return replace(self, given_labels=packed if packed.max() <= highest else None)
