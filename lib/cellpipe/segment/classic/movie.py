"""Segmenting a movie: frames in parallel, large ones in overlapping blocks, and fragments merged over time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice, pairwise, product
from typing import Any

import numpy as np

from cellpipe.base.groups import components, pairs, spread
from cellpipe.base.parallel import Workers, local_threads, ordered_map
from cellpipe.masks.edit import merge
from cellpipe.model import Grid, Objects, Runs
from cellpipe.model.runs import coordinates, overlaps
from cellpipe.segment.classic import stages, template
from cellpipe.segment.classic.background import Backdrop, finite
from cellpipe.segment.classic.estimate import estimate
from cellpipe.segment.classic.settings import Segmenting
from cellpipe.segment.classic.stages import Work

BLOCK_VOXELS = 20_000_000  # a worker needs about 35 bytes for each
SAMPLE_VOXELS = 1 << 22

Image = Callable[[int], np.ndarray]
Box = tuple[slice, ...]


@dataclass(frozen=True, eq=False)
class Segmenter:
    """Settings with all that they need to know of one movie."""

    settings: Segmenting
    grid: Grid
    backdrop: Backdrop
    template: np.ndarray

    @classmethod
    def of(cls, image: Image, grid: Grid, values: dict[str, Any], workers: int = 1) -> "Segmenter":
        """Measure the movie, and estimate the parameters if `values` has no threshold for a method that needs one."""
        settings, workers = Segmenting.of(values), grid.threads(workers)
        first = settings.at(0, grid.frames)
        self = cls(settings, grid, Backdrop.of(lambda t: finite(image(t)), grid, first, workers), np.zeros(0))

        def sample(t: int) -> Work:
            raw = finite(image(t))
            boxes = [seen for seen, _ in blocks(grid.shape, self.scale, SAMPLE_VOXELS, 0)]
            box = max(boxes, key=lambda box: raw[box][..., ::4, ::4].std())
            return stages.filtered(self.work(raw, t, box), first)

        samples = ordered_map(sample, spread(0, grid.frames, 3 if grid.voxels > SAMPLE_VOXELS / 2 else 5), workers)
        if settings.method == "template":
            masks = ((work.image, stages.mask_of(stages.responded(work, first), first)) for work in samples)
            return replace(self, template=template.learn(masks, first.template_size))
        if settings.method in ("bandpass", "threshold") and settings.threshold is None:
            return replace(self, settings=Segmenting.of(estimate([w.image for w in samples], self.scale, values)))
        return self

    @property
    def scale(self) -> np.ndarray:
        depth = self.settings.at(0, 1).voxel_depth
        return np.array([depth, *self.grid.scale[1:]]) if depth and self.grid.ndim == 3 else self.grid.scale

    @property
    def reach(self) -> float:
        """How far blocks must overlap. A band-pass suits cells with a radius of up to twice its wider sigma."""
        settings = self.settings
        width = 5 * np.max(settings.sigma_large) if settings.method == "bandpass" else 64
        return max(24, width + 3 * np.max(settings.smoothing) + 2 * np.max(settings.top_hat))

    def work(self, raw: np.ndarray, t: int, box: Box = ()) -> Work:
        """The start of the stages for a part of frame `t`."""
        backdrop = replace(self.backdrop, images=tuple(each[box] for each in self.backdrop.images))
        return Work(backdrop.removed(raw[box], t, self.settings.at(t, self.grid.frames)), self.scale, self.template)


def blocks(shape: tuple[int, ...], scale: np.ndarray, voxels: int, overlap: float) -> list[tuple[Box, Box]]:
    """Boxes of about `voxels` that reach `overlap` pixel widths past their cores, and those cores."""
    margin, count = np.ceil(overlap / scale).astype(int), np.ones(len(shape), int)
    while (
        np.minimum((core := np.divide(shape, count)) + 2 * margin, shape).prod() > voxels and (core > margin + 1).any()
    ):
        count[np.argmax(core / (margin + 1 / scale))] += 1
    axes = []
    for side, parts, more in zip(shape, count, margin):
        cuts = np.linspace(0, side, parts + 1).astype(int).tolist()
        axes.append([(slice(max(a - more, 0), min(b + more, side)), slice(a, b)) for a, b in pairwise(cuts)])
    return [tuple(zip(*parts)) for parts in product(*axes)]


def segment_classic(
    image: Image, segmenter: Segmenter, workers: Workers = 1, voxels: int = BLOCK_VOXELS, overlap: float | None = None
) -> Iterator[Objects]:
    """Each frame's objects with their "intensity", as a movie of one frame.

    A frame of more than `voxels` is cut into blocks, and each cell comes from the block that holds its centre.
    """
    grid = segmenter.grid
    parts = blocks(grid.shape, segmenter.scale, voxels, segmenter.reach if overlap is None else overlap)

    def tasks(t: int, raw: np.ndarray) -> Iterator[tuple]:
        settings, floor = segmenter.settings.at(t, grid.frames), None
        if len(parts) > 1:
            floors = ordered_map(_floor, ((segmenter.work(raw, t, seen), settings) for seen, _ in parts), workers)
            floor = min(floors)
        return (
            (segmenter.work(raw, t, seen)._replace(floor=floor), np.ascontiguousarray(raw[seen]), settings, seen, core)
            for seen, core in parts
        )

    raws: Iterable[Iterable[tuple]] = (tasks(t, finite(image(t))) for t in range(grid.frames))
    if len(parts) == 1:
        raws = ordered_map(lambda t: list(tasks(t, finite(image(t)))), range(grid.frames), local_threads(workers))
    found = ordered_map(partial(_block, grid), chain.from_iterable(raws), workers)
    frames = (_joined(list(islice(found, len(parts)))) for _ in range(grid.frames))
    return _without_fragments(frames, segmenter) if segmenter.settings.fragment_area else frames


def _floor(task: tuple[Work, Segmenting]) -> float:
    return stages.filtered(*task).floor or 0


def _block(grid: Grid, task: tuple[Work, np.ndarray, Segmenting, Box, Box]) -> Objects:
    work, raw, settings, seen, core = task
    cells = Objects.of_frame(stages.labels_of(work, settings), replace(grid, shape=raw.shape))
    cells = cells.with_columns(intensity=cells.intensity(0, raw).astype(np.float32))
    if raw.shape == grid.shape:
        return cells
    corner, (low, high) = np.array([side.start for side in seen]), np.array([(s.start, s.stop) for s in core]).T
    cells = cells.select(
        ((cells.centroid + corner >= low - 0.501) & (cells.centroid + corner < high - 0.501)).all(axis=1)
    )
    places = [axis + at for axis, at in zip(coordinates(cells.runs.start, cells.grid)[1:], corner)]
    runs = cells.runs._replace(start=np.ravel_multi_index(tuple(places), grid.shape))
    return Objects(replace(grid, numbers=range(1)), runs, cells.columns)


def _joined(parts: list[Objects]) -> Objects:
    """The cells of a frame's blocks. Where two blocks disagree, the earlier one keeps the contested voxels."""
    cells = parts[0]
    for part in parts[1:]:
        contested = np.isin(part.runs.owner, overlaps(part.runs, cells.runs)[0])
        index, owner = part.runs.rows(contested).pixels()
        free = cells.at(index) < 0
        added = Runs.concatenate(
            [part.runs.rows(~contested), Runs.of_pixels(index[free], owner[free], cells.grid.shape[-1])]
        )
        intensity = np.concatenate([cells.columns["intensity"], part.columns["intensity"]])
        runs = Runs.concatenate([cells.runs, added._replace(owner=added.owner + len(cells))])
        cells, origin = Objects.from_runs(cells.grid, runs)
        cells = cells.with_columns(intensity=intensity[origin])
    return cells


def _without_fragments(frames: Iterable[Objects], segmenter: Segmenter) -> Iterator[Objects]:
    """Merge the small regions that lie mostly in the same region of the frame before or after (description, 2.6)."""
    window: list[Objects | None] = [None]
    for t, cells in enumerate(chain(frames, [None]), -1):
        window = [*window[-2:], cells]
        if t >= 0 and (own := window[1]) is not None:
            settings, ends = segmenter.settings.at(t, segmenter.grid.frames), [np.zeros((2, 0), int)]
            for other in (other for other in window[::2] if other is not None):
                part, whole, shared = overlaps(own.runs, other.runs)
                inside = (own.area[part] < settings.fragment_area) & (
                    shared >= settings.fragment_overlap * own.area[part]
                )
                ends.append(part[inside][np.stack(pairs(whole[inside]))])
            first, second = np.concatenate(ends, axis=1)
            merged = merge(own, components(first, second, len(own)))[0]
            yield Objects(merged.grid, merged.runs, {"intensity": merged.columns["intensity"]})
