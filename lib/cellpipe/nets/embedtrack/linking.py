"""Predicting a movie, and linking its masks by the tracking offsets (dissertation, 4.2.4)."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from cellpipe.base.groups import best, take, total
from cellpipe.model import Lineage, Objects
from cellpipe.model.objects import MOTION
from cellpipe.nets.prediction import Prediction


def predict(prediction: Prediction) -> Iterator[Objects]:
    """Each frame's objects, as a movie of one frame.

    Their columns are "intensity", MOTION, and "claim": the object of the frame before that most of their pixels
    point into, or -1.
    """
    grid, ndim, scale = prediction.grid, prediction.grid.ndim, np.array(prediction.network.spec.scale)

    def followed(t: int, cells: Objects, maps: np.ndarray) -> tuple[Objects, np.ndarray, np.ndarray]:
        index, owner = cells.runs.pixels()
        where = np.unravel_index(index, grid.shape)
        inwards, backwards = (np.stack([m[where] for m in part], 1) / scale for part in (maps[:ndim], maps[-ndim:]))
        motion = total(owner, backwards - inwards, len(cells)) / cells.area[:, None] * (t > 0)
        cells = cells.with_columns(**{MOTION: motion.astype(np.float32)})
        landing = np.rint(np.stack(where, axis=1) + backwards).astype(int)
        inside = ((landing >= 0) & (landing < grid.shape)).all(axis=1)
        return cells, owner[inside], np.ravel_multi_index(tuple(landing[inside].T), grid.shape)

    earlier = Objects.of_frame(np.zeros((1,) * ndim, np.uint8), replace(grid, shape=(1,) * ndim))
    for cells, voter, landing in prediction.each(followed):
        hit = earlier.at(landing)
        pair, votes = np.unique((voter.astype(int) << 32 | hit)[hit >= 0], return_counts=True)
        yield cells.with_columns(claim=take(pair & (2**32 - 1), best(pair >> 32, votes, len(cells))))
        earlier = cells


def lineage_of(claim: np.ndarray, objects: Objects) -> Lineage:
    """One claimant continues a track and two are a division; three or more start new tracks."""
    parent = np.where(claim < 0, -1, objects.bounds[objects.frame - 1] + claim)
    return Lineage.from_parents(np.where(np.bincount(parent + 1)[parent + 1] > 2, -1, parent), objects.frame)
