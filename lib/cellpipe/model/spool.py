"""Masks that lie in scratch space, so that memory grows with a movie's objects and not with their outlines."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from cellpipe.model.grid import Grid
from cellpipe.model.objects import Objects, stacked
from cellpipe.model.runs import Runs
from cellpipe.model.scratch_file import ScratchFile

RUNS_IN_MEMORY = 1 << 21  # 32 MB; a movie with more goes to scratch space
_COLUMN_TYPES = (np.int64, np.int32, np.int32)


class RunFile:
    """A movie's runs in three scratch files, one for each column, and what is known without reading them."""

    def __init__(self, frames: int) -> None:
        self.files = [ScratchFile() for _ in _COLUMN_TYPES]
        self.run_counts = np.zeros(frames, np.int64)
        self.object_counts = np.zeros(frames, np.int64)
        self.areas: list[np.ndarray] = []

    def append(self, runs: Runs, first_object: int, grid: Grid) -> None:
        """Add runs that lie after all earlier ones. Their owners count from `first_object`."""
        for file, column, kind in zip(self.files, runs, _COLUMN_TYPES):
            file.append(np.ascontiguousarray(column, kind).view(np.uint8).data)
        part = Objects(grid, runs._replace(owner=runs.owner - first_object))
        self.run_counts += np.diff(part.run_bounds)
        self.object_counts += np.diff(part.bounds)
        self.areas.append(part.area)

    def read(self, first: int, stop: int) -> Runs:
        """The rows from `first` up to `stop`."""
        columns = [np.empty(stop - first, kind) for kind in _COLUMN_TYPES]
        for file, column in zip(self.files, columns):
            file.read_into(column.view(np.uint8).data, first * column.itemsize)
        return Runs(*columns)

    @property
    def area(self) -> np.ndarray:
        if len(self.areas) > 1:
            self.areas = [np.concatenate(self.areas)]
        return self.areas[0]


def _all_runs(objects: "Spooled") -> Runs:
    return objects.runs_in(0, objects.grid.frames)


@dataclass(frozen=True, eq=False)
class Spooled(Objects):
    """Objects whose runs are read a stretch of frames at a time. Any use of `runs` loads them all."""

    runs: Runs = field(init=False, repr=False, default=cached_property(_all_runs))  # type: ignore[assignment]
    file: RunFile = field(kw_only=True, repr=False)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process cannot reach the file, so it gets the runs themselves."""
        return Objects, (self.grid, _all_runs(self), self.columns)

    def runs_in(self, first: int, stop: int) -> Runs:
        return self.file.read(int(self.run_bounds[first]), int(self.run_bounds[stop]))

    def select(self, keep: np.ndarray) -> Objects:
        if keep.all():
            return self
        marks = (keep[self.bounds[first] : self.bounds[stop]] for first, stop in self.spans())
        return spooled(self.grid, (part.select(own) for part, own in zip(self.parts(), marks)))

    def stretch(self, first: int, stop: int, step: int = 1) -> Objects:
        frames = range(self.grid.frames)[first:stop:step]
        if step == 1 and self.run_bounds[frames.stop] - self.run_bounds[frames.start] <= 2 * RUNS_IN_MEMORY:
            return super().stretch(first, stop)
        return spooled(self.grid.stretch(first, stop, step), map(self.in_frame, frames))

    def at(self, index: np.ndarray) -> np.ndarray:
        found = np.full(len(index), -1)
        order = np.argsort(index, kind="stable")
        ordered = index[order]
        for first, stop in self.spans():
            asked = order[slice(*np.searchsorted(ordered, [first * self.grid.voxels, stop * self.grid.voxels]))]
            if len(asked):
                own = self._in_memory(first, stop).at(index[asked] - first * self.grid.voxels)
                found[asked] = np.where(own < 0, -1, own + self.bounds[first])
        return found

    @cached_property
    def run_bounds(self) -> np.ndarray:
        return np.append(0, np.cumsum(self.file.run_counts))

    @cached_property
    def bounds(self) -> np.ndarray:
        return np.append(0, np.cumsum(self.file.object_counts))

    @cached_property
    def area(self) -> np.ndarray:
        return self.file.area

    @cached_property
    def frame(self) -> np.ndarray:
        return np.repeat(np.arange(self.grid.frames), self.file.object_counts)

    @cached_property
    def centroid(self) -> np.ndarray:
        return np.concatenate([part.centroid for part in self.parts()])

    @cached_property
    def covariance(self) -> np.ndarray:
        return np.concatenate([part.covariance for part in self.parts()])

    @cached_property
    def inner_pixel(self) -> np.ndarray:
        return np.concatenate([part.inner_pixel for part in self.parts()])

    @cached_property
    def box(self) -> tuple[np.ndarray, np.ndarray]:
        lows, highs = zip(*(part.box for part in self.parts()))
        return np.concatenate(lows), np.concatenate(highs)


class Spool:
    """Collects a movie's objects in the order of time: in memory while they are few, and then in scratch space."""

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self._file: RunFile | None = None
        self._waiting: list[Runs] = []
        self._waiting_runs = 0
        self._columns: list[dict[str, np.ndarray]] = []
        self._added = 0  # objects
        self._written = 0

    def add(self, objects: Objects, first_frame: int = 0) -> None:
        """Add the objects of a stretch that begins at the index `first_frame` of the movie."""
        start, length, owner = objects.runs
        self._waiting.append(Runs(start + first_frame * self._grid.voxels, length, owner + self._added))
        self._waiting_runs += len(start)
        self._columns.append(objects.columns)
        self._added += int(owner.max(initial=-1)) + 1
        if self._waiting_runs > RUNS_IN_MEMORY:
            self._write()

    def _write(self) -> None:
        self._file = self._file or RunFile(self._grid.frames)
        self._file.append(Runs.concatenate(self._waiting), self._written, self._grid)
        self._written = self._added
        self._waiting = []
        self._waiting_runs = 0

    def objects(self) -> Objects:
        """All that was added."""
        if self._file is None:
            return Objects(self._grid, Runs.concatenate(self._waiting), stacked(self._columns))
        self._write()
        return Spooled(self._grid, stacked(self._columns), file=self._file)


def spooled(grid: Grid, parts: Iterable[Objects]) -> Objects:
    """The objects of consecutive stretches or single frames, as one movie on `grid`, in scratch space if it is large.

    Examples
    --------
    >>> grid = Grid((1, 3), range(2))
    >>> frames = (Objects.of_frame(np.array([row]), grid) for row in ([1, 0, 2], [0, 5, 5]))
    >>> spooled(grid, frames).frame
    array([0, 0, 1])
    """
    spool = Spool(grid)
    first_frame = 0
    for part in parts:
        spool.add(part, first_frame)
        first_frame += part.grid.frames
    return spool.objects()
