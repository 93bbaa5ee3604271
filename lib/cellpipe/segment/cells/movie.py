"""Segmenting a movie frame by frame."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cellpipe.base.parallel import Workers, ordered_map
from cellpipe.model import Grid, Objects, Sequence
from cellpipe.model.objects import CELL_CHANCE
from cellpipe.model.runs import encode
from cellpipe.model.sequence import CANDIDATES
from cellpipe.segment.cells.depth import slice_depth
from cellpipe.segment.cells.diameter import find_diameters
from cellpipe.segment.cells.frames import QUIET, Scale, noise_of, scaled, steadied
from cellpipe.segment.cells.maps import USUAL_DIAMETER, Levels
from cellpipe.segment.cells.masks import LIKELY, cells_of
from cellpipe.segment.cells.model import Network
from cellpipe.segment.cells.predict import predict, with_second_look

Image = Callable[[int], np.ndarray]
BEYOND_DOUBT = 0.98  # the chance that a mask needs in a movie whose sampled frames showed no cell
FRAME_BYTES = 100  # for each of the network's voxels, at the peak of making a frame's masks
ROOM = 2 << 30  # bytes for the frames that are worked on at once


class Job(NamedTuple):
    t: int
    frame: np.ndarray
    neighbours: tuple[np.ndarray, ...]


@dataclass(frozen=True, eq=False)
class CellSegmenter:
    """The network, with what was learnt about one movie.

    Attributes
    ----------
    diameters : of the cells, in pixels, at some frames' indices. Empty if no cell was seen at any scale.
    depth : of a slice, as `slice_depth` gives it.
    noisy : whether neighbouring frames are used against noise.
    threads : that share one frame.
    """

    network: Network
    grid: Grid
    diameters: dict[int, float]
    depth: float = 1.0
    noisy: bool = False
    threads: int = 1

    @classmethod
    def of(
        cls, network: Network, image: Image, grid: Grid, diameter: float | None = None, threads: int = 1
    ) -> "CellSegmenter":
        """Look at a few frames. A `diameter` in pixels is taken as given."""
        tall = float(grid.scale[-2])
        diameters = {0: diameter} if diameter else find_diameters(network, image, grid.frames, tall, threads)
        segmenter = cls(network, grid, diameters)
        t = grid.frames // 2
        frame = image(t)
        if grid.ndim == 3 and grid.shape[0] > 1:
            segmenter = replace(segmenter, depth=slice_depth(frame, segmenter.scale(t)))
        planes = scaled(frame, segmenter.scale(t))
        return replace(segmenter, noisy=noise_of(planes) > QUIET * Levels.of(planes).span)

    def scale(self, t: int) -> Scale:
        known = self.diameters or {0: USUAL_DIAMETER}
        diameter = np.exp(np.interp(t, list(known), np.log(list(known.values()))))
        return Scale(float(diameter), self.depth, float(self.grid.scale[-2]))

    def __str__(self) -> str:
        if not self.diameters:
            return "no clear cells of any size in the sampled frames (if there are faint ones, give --diameter)"
        first, *_, last = [*self.diameters.values()] * 2
        return f"cells {first:.0f}{f' to {last:.0f}' if first != last else ''} pixels across"

    def __call__(self, job: Job) -> Sequence:
        """One frame's likely cells, with the doubtful ones aside."""
        scale = self.scale(job.t)
        planes = scaled(job.frame, scale)
        if job.neighbours:
            planes = steadied(planes, (scaled(frame, scale) for frame in job.neighbours))
        maps = predict(with_second_look(self.network), planes, scale.slice_step, threads=self.threads)
        cells = cells_of(maps, scale.diameter * scale.zoom)
        labels = cells.painted((1, *self.grid.shape)[-3:])
        objects, label = Objects.from_runs(replace(self.grid, numbers=range(1)), encode(labels))
        chance = cells.chance[label]
        intensity = objects.intensity(0, job.frame).astype(np.float32)
        objects = objects.with_columns(intensity=intensity, **{CELL_CHANCE: chance})
        likely = chance > (LIKELY if self.diameters else BEYOND_DOUBT)
        doubtful = ~likely & bool(self.diameters)
        return Sequence(objects.select(likely), aside={CANDIDATES: objects.select(doubtful)})

    def frames(self, image: Image, workers: Workers = 1) -> Iterator[Sequence]:
        """What is found in each frame. Each is read once, and only a few are in memory."""
        count = self.grid.frames
        read = lru_cache(3)(image)

        def job(t: int) -> Job:
            beside = [other for other in (t - 1, t + 1) if self.noisy and 0 <= other < count]
            frames = {each: read(each) for each in sorted([t, *beside])}
            return Job(t, frames[t], tuple(frames[other] for other in beside))

        if not isinstance(workers, int):
            return ordered_map(self, map(job, range(count)), workers)
        voxels = max(np.prod(self.scale(t).shape_for((1, *self.grid.shape)[-3:])) for t in (0, count - 1))
        at_once = int(np.clip(ROOM // (FRAME_BYTES * voxels), 1, min(self.grid.threads(workers), count)))
        segmenter = replace(self, threads=workers // at_once)
        return ordered_map(segmenter, map(job, range(count)), at_once)
