"""Predicting a movie, and linking its masks by the tracking offsets (dissertation, 4.2.4)."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from cellpipe.filter import inside_field
from cellpipe.groups import best, take, total
from cellpipe.model import Grid, Lineage, Objects
from cellpipe.model.objects import MOTION
from cellpipe.nets.embedtrack.network import EmbedTrack
from cellpipe.nets.intensity import normalised
from cellpipe.nets.tiling import predict_maps
from cellpipe.nets.views import VIEWS, View
from cellpipe.parallel import ordered_map


def predict(
    network: EmbedTrack,
    image: Callable[[int], np.ndarray],
    grid: Grid,
    views: tuple[View, ...] = VIEWS[:1],
    voxels: int | None = None,
    margin: int = 0,
    workers: int = 1,
) -> Iterator[Objects]:
    """Each frame's objects, as a movie of one frame. Those wholly within `margin` pixels of a side are dropped.

    Their columns are "intensity", MOTION, and "claim": the object of the frame before that most of their pixels
    point into, or -1.
    """
    ndim, scale, raw = grid.ndim, np.array(network.spec.scale), {}

    def read(t: int) -> np.ndarray:
        raw[t] = image(t)
        return normalised(raw[t], network.spec.contrast)

    def masks(item: tuple[int, np.ndarray]) -> tuple[Objects, np.ndarray, np.ndarray]:
        t, maps = item
        cells = Objects.of_frame(network.segment(maps), grid)
        cells = cells.select(inside_field(cells, margin)) if margin else cells
        index, owner = cells.runs.pixels()
        where = np.unravel_index(index, grid.shape)
        inwards, backwards = (part[(slice(None), *where)].T / scale for part in (maps[:ndim], maps[-ndim:]))
        motion = total(owner, backwards - inwards, len(cells)) / cells.area[:, None] * (t > 0)
        columns = {"intensity": cells.intensity(0, raw.pop(t)).astype(np.float32), MOTION: motion.astype(np.float32)}
        landing = np.rint(np.stack(where, axis=1) + backwards).astype(int)
        inside = ((landing >= 0) & (landing < grid.shape)).all(axis=1)
        return cells.with_columns(**columns), owner[inside], np.ravel_multi_index(tuple(landing[inside].T), grid.shape)

    # On a CPU the network has the cores, and one thread keeps up with it.
    workers = min(workers, 4) if network.device.type == "cuda" and grid.voxels < 1 << 24 else 1
    frames = ordered_map(read, range(grid.frames), workers)
    earlier = Objects.of_frame(np.zeros((1,) * ndim, np.uint8), replace(grid, shape=(1,) * ndim))
    for cells, voter, landing in ordered_map(masks, enumerate(predict_maps(network, frames, views, voxels)), workers):
        hit = earlier.at(landing)
        pair, votes = np.unique((voter.astype(int) << 32 | hit)[hit >= 0], return_counts=True)
        yield cells.with_columns(claim=take(pair & (2**32 - 1), best(pair >> 32, votes, len(cells))))
        earlier = cells


def lineage_of(claim: np.ndarray, objects: Objects) -> Lineage:
    """One claimant continues a track and two are a division; three or more start new tracks."""
    parent = np.where(claim < 0, -1, objects.bounds[objects.frame - 1] + claim)
    return Lineage.from_parents(np.where(np.bincount(parent + 1)[parent + 1] > 2, -1, parent), objects.frame)
