"""Tracking each stretch on its own, on any workers, and joining the results."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, fields, replace
from functools import partial

import numpy as np

from cellpipe.base.parallel import Cluster, Workers, connected, ordered_map
from cellpipe.link.graph.constraints import Constraints
from cellpipe.link.graph.costs import CostModel
from cellpipe.link.graph.state import Image
from cellpipe.link.graph.statistics import Statistics
from cellpipe.link.graph.stretches.checkpoints import Checkpoints, fingerprint
from cellpipe.link.graph.stretches.piece import Piece
from cellpipe.link.graph.stretches.plan import Stretch, stretches_of
from cellpipe.link.graph.stretches.sample import SHARED, common_grid, sample_of
from cellpipe.link.graph.stretches.seams import joined
from cellpipe.link.graph.tracker import Linker
from cellpipe.link.images import ImageFile
from cellpipe.model import Sequence
from cellpipe.solve import Solver


@dataclass(frozen=True)
class Spread:
    """Where the stretches of a long movie are tracked and kept.

    Attributes
    ----------
    scheduler
        A Dask scheduler's address or file, or None for this machine's cores.
    progress, warn
        Are told each step, and what the user should know.
    """

    scheduler: str | None = None
    checkpoints: Checkpoints = field(default_factory=Checkpoints)
    progress: Callable[[str], None] = lambda step: None
    warn: Callable[[str], None] = warnings.warn


@dataclass(frozen=True, eq=False)
class Task:
    """All that a worker needs to track one stretch."""

    linker: Linker
    masks: Sequence
    constraints: Constraints
    stretch: Stretch

    def piece(self) -> Piece:
        tracked = self.linker(self.masks, self.constraints)
        return Piece.of(tracked, self.stretch, self.linker.solver.timed_out)

    def statistics(self) -> dict[str, float]:
        self.linker(self.masks)
        return {name: value for name, value in self.linker.statistics.measured.items() if name in SHARED}

    def name(self) -> str:
        """Its fingerprint. Of the images, the first frame that it settles stands for all."""
        linker = self.linker
        parts: list[object] = [self.stretch, self.masks.grid, linker.settings, linker.solver.name]
        parts += [sorted(linker.statistics.given.items())]
        if isinstance(linker.costs, CostModel):
            for name, network in linker.costs.networks.items():
                parts += [name, network.features, *network.layers]
        else:
            parts.append(linker.costs)
        for kind, objects in {"": self.masks.objects, **self.masks.aside}.items():
            parts += [kind, *objects.runs, *objects.columns, *objects.columns.values()]
        parts += [getattr(self.constraints, each.name) for each in fields(Constraints)]
        if linker.image is not None:
            parts.append(np.asarray(linker.image(self.stretch.begin - self.stretch.first)))
        return fingerprint(parts)


@dataclass(frozen=True, eq=False)
class StretchLinker(Linker):
    """A `Linker` that takes a long movie in stretches. Memory holds one for each worker, and the table of objects."""

    spread: Spread = field(default_factory=Spread)

    def __call__(self, sequence: Sequence, constraints: Constraints | None = None) -> Sequence:
        constraints = constraints or Constraints()
        stretches = stretches_of(sequence.objects, self.settings, constraints)
        if len(stretches) == 1:
            return super().__call__(sequence, constraints)

        masks = Sequence(replace(sequence.objects, grid=common_grid(sequence.objects)), aside=sequence.aside)
        with connected(self.spread.scheduler, self.workers, self._can_fork(), self.spread.warn) as workers:
            self.spread.progress("sampling the movie")
            linker = replace(self, statistics=self._of_the_whole(masks, workers))
            pieces = linker._pieces(masks, constraints, stretches, workers)
            return joined(sequence, zip(stretches, pieces))

    def _can_fork(self) -> bool:
        """Whether local processes can take the place of threads, which share one core for part of the work.

        After a fork, OpenMP would wait for ever for the parent's threads. The commands give it none.
        """
        can_read_images = self.image is None or isinstance(self.image, ImageFile)
        return can_read_images and os.environ.get("OMP_NUM_THREADS") == "1"

    def _of_the_whole(self, masks: Sequence, workers: Workers) -> Statistics:
        """The statistics that were given, and for the rest those of a sample."""
        if self.costs == "paper":
            return self.statistics
        sample = sample_of(masks.objects)
        task = Task(self._for_a_worker(None), sample, Constraints(), Stretch(0, 0, 0, 0))
        (measured,) = _done(Task.statistics, [task], workers)
        self.statistics.measured.update(measured)
        return Statistics(measured | dict(self.statistics.given))

    def _pieces(
        self, masks: Sequence, constraints: Constraints, stretches: list[Stretch], workers: Workers
    ) -> Iterator[Piece]:
        """Each stretch's piece in turn: a kept one, or else a new one, which is then kept."""
        checkpoints = self.spread.checkpoints
        task = partial(self._task, masks, constraints)
        names = [task(stretch).name() if checkpoints.folder else "" for stretch in stretches]
        is_kept = [checkpoints.has(name) for name in names]
        remote = isinstance(workers, Cluster)
        missing = (task(stretch, remote) for stretch, kept in zip(stretches, is_kept) if not kept)
        new_pieces = _done(Task.piece, missing, workers)

        for number, (stretch, name, kept) in enumerate(zip(stretches, names, is_kept), 1):
            self.spread.progress(f"stretch {number} of {len(stretches)}")
            if kept and (arrays := checkpoints.load(name)) is not None:
                yield Piece.from_arrays(arrays)
                continue
            piece = task(stretch).piece() if kept else next(new_pieces)
            if piece.timed_out:
                self.solver.timed_out = True
            else:
                checkpoints.save(name, piece.to_arrays())
            yield piece

    def _task(self, masks: Sequence, constraints: Constraints, stretch: Stretch, remote: bool = False) -> Task:
        image: Image | None = None
        if self.image is not None and remote and not isinstance(self.image, ImageFile):
            image = [self.image(t) for t in range(stretch.first, stretch.stop)].__getitem__
        elif self.image is not None:
            image = partial(_later_frame, self.image, stretch.first)
        low, high = masks.objects.bounds[[stretch.first, stretch.stop]].tolist()
        part = masks.stretch(stretch.first, stretch.stop)
        return Task(self._for_a_worker(image), part, constraints.between(low, high), stretch)

    def _for_a_worker(self, image: Image | None) -> Linker:
        """A plain linker with its own time limit and statistics, so that no stretch depends on another."""
        solver = Solver(self.solver.name, self.solver.seconds)
        return Linker(self.settings, self.costs, image, solver, 1, Statistics(self.statistics.given))


def _later_frame(image: Image, first: int, t: int) -> np.ndarray:
    return image(first + t)


def _done[Result](work: Callable[[Task], Result], tasks: Iterable[Task], workers: Workers) -> Iterator[Result]:
    """The results in turn. A single worker reads no stretch ahead, and so holds only one."""
    if workers == 1:
        return map(work, tasks)
    return ordered_map(work, tasks, workers)
