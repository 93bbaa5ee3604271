"""Segmenting a movie: frames in parallel, large ones in overlapping blocks, and fragments merged over time."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from cellpipe.base.groups import components, pairs
from cellpipe.base.parallel import Workers, local_threads, ordered_map
from cellpipe.masks.edit import merge
from cellpipe.model import Grid, Objects
from cellpipe.model.runs import overlaps
from cellpipe.segment.classic import stages, template
from cellpipe.segment.classic.background import Backdrop, Image
from cellpipe.segment.classic.blocks import Block, Box, blocks, in_core, united
from cellpipe.segment.classic.estimate import estimate
from cellpipe.segment.classic.frame import Frame
from cellpipe.segment.classic.sample import sample_pairs, sample_singles
from cellpipe.segment.classic.settings import Segmenting
from cellpipe.segment.classic.stages import Work

BLOCK_VOXELS = 20_000_000  # a worker needs about 35 bytes for each
LEAST_REACH, PLAIN_REACH = 24, 64  # pixel widths by which blocks overlap: at least, and without a band-pass
BANDPASS_REACH = 5  # wide sigmas: three for the blur, and two for the radius of the largest cell that it suits


@dataclass(frozen=True, eq=False)
class Segmenter:
    """Settings with all that they need to know of one movie."""

    settings: Segmenting
    grid: Grid
    backdrop: Backdrop
    template: np.ndarray

    @classmethod
    def of(
        cls,
        image: Image,
        grid: Grid,
        values: Mapping[str, Any],
        workers: int = 1,
        stored: Mapping[str, Any] | None = None,
    ) -> "Segmenter":
        """Measure the movie, and estimate the parameters unless the `stored` ones are complete.

        Parameters
        ----------
        image : gives the raw frame for each index.
        values : single parameters, as from ``--set``. Each changes only itself.
        stored : those of a preset or a file. With a threshold they are complete: the rest keep their defaults.

        Raises
        ------
        InputError
            If no threshold is given and the images do not show bright cells on a darker background.

        Examples
        --------
        >>> images = np.random.default_rng(0).normal(100, 5, (2, 64, 64))
        >>> images[:, np.hypot(*np.ogrid[-30:34, -30:34]) < 8] += 50
        >>> segmenter = Segmenter.of(images.__getitem__, Grid((64, 64), range(2)), {"min_area": 20})
        >>> [len(cells) for cells in segment_classic(images.__getitem__, segmenter)]
        [1, 1]
        """
        given = {**(stored or {}), **values}
        settings = Segmenting.of(given)
        workers = grid.threads(workers)
        first = settings.at(0, grid.frames)
        self = cls(settings, grid, Backdrop.of(image, grid, first, workers), np.zeros(0))

        def frame(t: int) -> Frame:
            return self.frame(image(t), t)

        if settings.method == "template":
            parts = sample_singles(frame, grid, self.scale, workers)
            works = (stages.filtered(Work(part, self.scale), first) for part in parts)
            masks = ((work.image, stages.mask_of(stages.responded(work, first), first)) for work in works)
            return replace(self, template=template.learn(masks, first.template_size))
        bandpass_is_open = settings.method == "bandpass" and "threshold" not in (stored or {})
        if bandpass_is_open or (settings.method == "threshold" and settings.threshold is None):
            estimated = estimate(sample_pairs(frame, grid, self.scale, workers), self.scale, first)
            return replace(self, settings=Segmenting.of(estimated | given))
        return self

    @property
    def scale(self) -> np.ndarray:
        """A voxel's sides in pixel widths."""
        depth = self.settings.at(0, 1).voxel_depth
        return np.array([depth, *self.grid.scale[1:]]) if depth and self.grid.ndim == 3 else self.grid.scale

    @property
    def reach(self) -> float:
        """How far blocks must overlap, in pixel widths."""
        settings = self.settings
        method = BANDPASS_REACH * np.max(settings.sigma_large) if settings.method == "bandpass" else PLAIN_REACH
        return max(LEAST_REACH, method + 3 * np.max(settings.smoothing) + 2 * np.max(settings.top_hat))

    def frame(self, raw: np.ndarray, t: int) -> Frame:
        return Frame(raw, t, self.backdrop, self.settings.at(t, self.grid.frames))

    def work(self, frame: Frame, box: Box = ()) -> Work:
        """The start of the stages for a frame, or for a box of it."""
        return Work(frame.part(box), self.scale, self.template, floor=0.0 if frame.settings.flatten else None)


class _Task(NamedTuple):
    """All that a worker needs for one block."""

    work: Work
    raw: np.ndarray
    settings: Segmenting
    block: Block


def segment_classic(
    image: Image, segmenter: Segmenter, workers: Workers = 1, voxels: int = BLOCK_VOXELS, overlap: float | None = None
) -> Iterator[Objects]:
    """Each frame's objects with their "intensity", as a movie of one frame.

    Parameters
    ----------
    image : gives the raw frame for each index.
    voxels : a larger frame is cut into blocks, and each cell comes from the block that holds its centre.
    overlap : how far blocks reach into each other, in pixel widths; by default as far as the filters need.
    """
    grid = segmenter.grid
    parts = blocks(grid.shape, segmenter.scale, voxels, segmenter.reach if overlap is None else overlap)

    def tasks(t: int) -> Iterator[_Task]:
        frame = segmenter.frame(image(t), t)

        def task(block: Block) -> _Task:
            raw = np.ascontiguousarray(frame.raw[block.seen])
            return _Task(segmenter.work(frame, block.seen), raw, frame.settings, block)

        if len(parts) == 1 or frame.settings.flatten:
            return map(task, parts)
        floor = min(ordered_map(_floor, map(task, parts), workers))
        return (each._replace(work=each.work._replace(floor=floor)) for each in map(task, parts))

    by_frame: Iterable[Iterable[_Task]] = map(tasks, range(grid.frames))
    if len(parts) == 1:  # small frames are read ahead; of large ones, only one is held
        by_frame = ordered_map(lambda t: list(tasks(t)), range(grid.frames), local_threads(workers))
    found = ordered_map(partial(_cells, grid), chain.from_iterable(by_frame), workers)
    frames = (united(list(islice(found, len(parts)))) for _ in range(grid.frames))
    return _without_fragments(frames, segmenter) if segmenter.settings.fragment_area else frames


def _floor(task: _Task) -> float:
    return stages.filtered(task.work, task.settings).floor or 0


def _cells(grid: Grid, task: _Task) -> Objects:
    cells = Objects.of_frame(stages.labels_of(task.work, task.settings), replace(grid, shape=task.raw.shape))
    cells = cells.with_columns(intensity=cells.intensity(0, task.raw).astype(np.float32))
    whole_frame = task.block.core == task.block.seen
    return cells if whole_frame else in_core(cells, task.block, grid)


def _without_fragments(frames: Iterator[Objects], segmenter: Segmenter) -> Iterator[Objects]:
    """Merge the small regions that lie mostly in the same region of the frame before or after (description, 2.6)."""
    before = None
    own = next(frames)
    for t, after in enumerate(chain(frames, [None])):
        adjacent = [other for other in (before, after) if other is not None]
        yield _merged(own, adjacent, segmenter.settings.at(t, segmenter.grid.frames))
        if after is not None:
            before = own
            own = after


def _merged(own: Objects, adjacent: list[Objects], settings: Segmenting) -> Objects:
    together = [np.zeros((2, 0), int)]
    for other in adjacent:
        part, whole, shared = overlaps(own.runs, other.runs)
        fragment = (own.area[part] < settings.fragment_area) & (shared >= settings.fragment_overlap * own.area[part])
        together.append(part[fragment][np.stack(pairs(whole[fragment]))])
    first, second = np.concatenate(together, axis=1)
    merged, _ = merge(own, components(first, second, len(own)))
    return Objects(merged.grid, merged.runs, {"intensity": merged.columns["intensity"]})
