"""How the cells of a movie move, learned from the links that are sure."""

from dataclasses import dataclass

import numpy as np

from cellpipe.base.groups import total
from cellpipe.base.neighbours import local_mean, norm
from cellpipe.link.graph.scene import Scene

LEAST_STEP = 0.03  # radii; the centres of cells that stand still jitter by this much
UNKNOWN_STEP = 10  # least steps, for a movie without a sure link
MOST_FLICKER = 0.3  # a larger change of log area is an error or a division, and says nothing about the usual


@dataclass(frozen=True, eq=False)
class Motion:
    """Values for each object, in voxel widths for one frame.

    Attributes
    ----------
    flow
        The step that the current, the drift of its frame, its neighbours' steps and the segmenter predict.
    last_step, next_step
        Its own steps beyond the flow, scaled by how well one step predicts the next in this movie.
    step
        The typical length of a step beyond the flow, around its time.
    flicker
        The typical change of log area, around its time.
    source, target
        The links that all this was learned from.
    stride
        The length of each of those links' steps beyond the flow, as a logarithm, over the typical one.
    """

    flow: np.ndarray
    last_step: np.ndarray
    next_step: np.ndarray
    step: np.ndarray
    flicker: np.ndarray
    source: np.ndarray
    target: np.ndarray
    stride: np.ndarray

    @classmethod
    def of(cls, scene: Scene, source: np.ndarray, target: np.ndarray) -> "Motion":
        """The motion that the links `source` -> `target`, between successive frames, show."""
        move = np.zeros_like(scene.place)
        move[source] = scene.way(source, target) - scene.current.take(source, axis=0)
        known = np.zeros(len(scene), bool)
        known[source] = True
        flow = _flow(scene, source, move, known)

        next_step = (move - flow) * known[:, None]
        last_step = np.zeros_like(move)
        own_step = next_step.take(source, axis=0)
        last_step[target] = own_step
        persistence = np.float32(_weight(scene, "persistence", last_step.take(source, axis=0), own_step))

        least = LEAST_STEP * scene.typical_radius
        log_step = np.log(norm(own_step) + least[source])
        step = np.exp(scene.trend(source, log_step)) if len(source) else UNKNOWN_STEP * least
        area_change = np.abs(scene.log_area[target] - scene.log_area[source])
        flicker = scene.trend(source, np.minimum(area_change, MOST_FLICKER))
        stride = log_step - np.log(step[source])
        flow += scene.current
        return cls(flow, persistence * last_step, persistence * next_step, step, flicker, source, target, stride)


def _flow(scene: Scene, source: np.ndarray, move: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Three predictions of the `known` moves, each weighted by how well it explains what those before it leave."""
    frame = scene.frame
    # An object's own step is left out of its prediction, which would otherwise confirm whatever was linked.
    others = np.bincount(frame[source], minlength=scene.frames)[frame] - known
    drift = total(frame, move, scene.frames).astype(np.float32).take(frame, axis=0) - move
    drift /= (others + 1).astype(np.float32)[:, None]
    drift *= _weight(scene, "drift_weight", drift.take(source, axis=0), move.take(source, axis=0))

    beyond_drift = move - drift
    local = local_mean(beyond_drift, known, scene.neighbours.index)
    local *= _weight(scene, "neighbour_weight", local.take(source, axis=0), beyond_drift.take(source, axis=0))
    flow = drift + local

    if len(scene.predicted.source):
        jump = np.diff(scene.view_offset, axis=0, append=scene.view_offset[-1:])[frame]
        foreseen = scene.predicted.moves(flow + jump) - jump - flow
        foreseen *= _weight(scene, "segmenter_weight", foreseen[source], (move - flow)[source])
        flow += foreseen.astype(np.float32)
    return flow


def _weight(scene: Scene, name: str, predictor: np.ndarray, outcome: np.ndarray) -> float:
    """The least-squares slope of the outcome over the predictor, from 0 to 1: a statistic of the movie."""
    slope = (predictor * outcome).sum(dtype=float) / ((predictor**2).sum(dtype=float) + 1e-9)
    return scene.statistics.settle(name, np.clip(slope, 0, 1))
