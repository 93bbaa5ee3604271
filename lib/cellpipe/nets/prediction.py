"""From a movie's images to its masks, as distance-predict and embedtrack-predict do: here, or on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain
from os import PathLike
from typing import Any

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.base.parallel import Cluster, Workers, local_threads, ordered_map
from cellpipe.io import Source
from cellpipe.measure.filter import inside_field
from cellpipe.model import Grid, Objects, Sequence
from cellpipe.model.spool import spooled
from cellpipe.nets import storage
from cellpipe.nets.device import choose_device, memory_explained
from cellpipe.nets.intensity import normalised
from cellpipe.nets.network import Network
from cellpipe.nets.resampling import resampled, shape_for, voxels_differ
from cellpipe.nets.tiling import Mapper
from cellpipe.nets.views import VIEWS, views_for

GPU_FEEDERS = 4  # threads that read frames, and as many that make masks, keep up with a GPU
LARGE_FRAME = 1 << 24  # voxels; of larger frames, only one at a time is read and one turned into masks
TASK_FRAMES = 8  # in a task for a cluster, so that sending the model and the frame before them costs little
MEMORY_REMEDY = "even the smallest tiles do not fit, so give the job more, or use --device cpu"


def predict_masks(
    images: Source,
    model: str | PathLike,
    *,
    method: str | None = None,
    views: int | None = None,
    tile: int | None = None,
    foi: int = 0,
    device: str = "auto",
    compile: bool = False,
    workers: Workers = 1,
    counted: Callable[[Iterable[Objects], int], Iterable[Objects]] = lambda frames, count: frames,
    warn: Callable[[str], None] = lambda message: None,
) -> Sequence:
    """Segment a movie with a trained network. EmbedTrack also links the masks.

    Parameters
    ----------
    images
        From `io.open_source`.
    model
        The path of a model.
    method
        "distance" or "embedtrack", to refuse a model of the other.
    views
        1, or 8 to average over flips and turns. The default is 8 on a GPU.
    tile
        Cut frames into tiles of about this side, in pixels. By default they are whole if they fit.
    foi
        Drop objects that lie wholly within this many pixels of a side.
    device
        "cpu", "cuda" or "cuda:N"; "auto" is a GPU if there is one. On a cluster it is each worker's.
    compile
        Whether to compile the network.
    workers
        Threads, or a cluster from `base.parallel.connected`.
    counted
        Passes the frames on, given their number, and can show the progress.
    warn
        Is told what the user should know about the result.

    Examples
    --------
    >>> masks = predict_masks(open_source("movie.tif", Reading(masks=False)), "cells.pt")  # doctest: +SKIP
    """
    if views not in (None, 1, len(VIEWS)):
        raise InputError(f"views is {views!r}; it must be 1 or {len(VIEWS)}")
    network = storage.load(model, method)
    spec = network.spec
    grid = images.grid
    if grid.ndim != spec.ndim and not network.flat:
        raise InputError(f"{model} is a {spec.ndim}D model, but {images.name} is {grid.ndim}D")
    if not spec.voxel_shapes and voxels_differ(grid, spec.scale):
        warn(
            f"{model} does not record the spacing that it learnt, and is built for voxels shaped {spec.scale}, not "
            f"{tuple(grid.scale.tolist())}; if it learnt from other images than these, --fine-tune it with --spacing"
        )

    if isinstance(workers, Cluster):
        gpu = workers.submit(_is_gpu, device).result()
    else:
        _prepare(network, device, compile, workers)
        gpu = network.device.type == "cuda"
    voxels = None if tile is None else int(np.prod(tile / np.array(spec.scale)))
    job = _Job(grid, views or (len(VIEWS) if gpu else 1), voxels, foi)
    if isinstance(workers, Cluster):
        remote = _Remote(storage.to_bytes(network), device, compile)
        tasks = ordered_map(partial(_task, images, network.frames), _stretches(grid), local_threads(workers))
        described: Iterable[Any] = chain.from_iterable(ordered_map(partial(_run_task, remote, job), tasks, workers))
    else:
        # On a CPU the network has the cores, and one thread keeps up with it.
        threads = min(workers, GPU_FEEDERS) if gpu and grid.voxels < LARGE_FRAME else 1
        described = job.run(network, images.frame, range(grid.frames), threads)

    objects, lineage = network.collect(described, lambda frames: spooled(grid, counted(frames, grid.frames)))
    return Sequence(objects, lineage)


def _prepare(network: Network, device: str, compile: bool, threads: int) -> None:
    with memory_explained(MEMORY_REMEDY):
        network.placed(choose_device(device, threads))
    if compile:
        network.compile_layers()


@dataclass(frozen=True)
class _Job:
    """How to predict the frames of one movie. `voxels` is the most in a tile."""

    grid: Grid
    views: int
    voxels: int | None
    foi: int

    def run(self, network: Network, image: Callable[[int], np.ndarray], frames: range, threads: int) -> Iterator[Any]:
        """`Network.describe` for each of the frames. Reading and making masks run on threads beside the network.

        A network that remembers first sees the frame before them.
        """
        spec = network.spec
        shape = shape_for(spec, self.grid)
        scale = tuple((np.array(spec.scale) * np.divide(shape, self.grid.shape)[-spec.ndim :]).tolist())
        mapper = Mapper(network, views_for(spec.scale)[: self.views], self.voxels)

        def read(t: int) -> tuple[int, np.ndarray, np.ndarray]:
            raw = image(t)
            return t, raw, resampled(normalised(raw, spec.contrast)[None], shape)[0]

        def mapped() -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
            for t, raw, frame in ordered_map(read, _with_lead_in(frames, network.frames), threads):
                with memory_explained(MEMORY_REMEDY):
                    maps = mapper.maps(frame)
                if t in frames:
                    yield t, raw, maps

        def describe(item: tuple[int, np.ndarray, np.ndarray]) -> Any:
            t, raw, maps = item
            maps = resampled(maps, self.grid.shape)
            cells = Objects.of_frame(network.segment(maps, scale), self.grid)
            if self.foi:
                cells = cells.select(inside_field(cells, self.foi))
            cells = cells.with_columns(intensity=cells.intensity(0, raw).astype(np.float32))
            return network.describe(t, cells, maps, scale)

        return ordered_map(describe, mapped(), threads)


def _with_lead_in(frames: range, frames_seen: int) -> range:
    """The frames, and those before them that a network needs which sees `frames_seen` at a time."""
    return range(max(frames.start - frames_seen + 1, 0), frames.stop)


@dataclass(frozen=True)
class _Remote:
    """All that a cluster's worker needs to make the network."""

    model: bytes
    device: str
    compile: bool


_Task = tuple[range, dict[int, np.ndarray]]
"""The frames to predict, and by index the images that it takes."""


def _stretches(grid: Grid) -> list[range]:
    """The frames of each task. They depend on the movie alone."""
    length = int(np.clip(LARGE_FRAME // grid.voxels, 1, TASK_FRAMES))
    return [range(first, min(first + length, grid.frames)) for first in range(0, grid.frames, length)]


def _task(images: Source, frames_seen: int, frames: range) -> _Task:
    return frames, {t: images.frame(t) for t in _with_lead_in(frames, frames_seen)}


def _is_gpu(device: str) -> bool:
    return choose_device(device, 1).type == "cuda"


@lru_cache(maxsize=1)
def _network_of(remote: _Remote) -> Network:
    network = storage.network_of(storage.unpacked(remote.model))
    _prepare(network, remote.device, remote.compile, threads=1)  # Dask runs a task on each of a worker's threads
    return network


def _run_task(remote: _Remote, job: _Job, task: _Task) -> list[Any]:
    frames, images = task
    return list(job.run(_network_of(remote), images.__getitem__, frames, threads=1))
