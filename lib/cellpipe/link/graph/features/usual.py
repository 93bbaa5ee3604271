"""How much the cells of a movie usually change from one frame to the next, going by its sure links."""

from typing import NamedTuple

import numpy as np

from cellpipe.base.neighbours import norm
from cellpipe.link.graph.features.scales import soft_log
from cellpipe.link.graph.motion import MOST_FLICKER, Motion
from cellpipe.link.graph.scene import Scene, trend

ENOUGH_LINKS = 10_000  # to measure on; of more, every so many are taken
LEAST_RESHAPING = 0.01  # of the stretch tensor, as drawing in pixels causes
LEAST_SIZE_CHANGE = 0.005  # of a log length or width
LEAST_BRIGHTNESS_CHANGE = 0.02  # in the movie's typical spreads of intensity
UNKNOWN_CHANGE = 0.05  # of each kind, in a movie without a sure link


class Usual(NamedTuple):
    """For each frame, the mean change of log area, and the logarithms of the typical sizes of other changes."""

    growth: np.ndarray
    reshaping: np.ndarray
    length: np.ndarray
    width: np.ndarray
    brightness: np.ndarray

    @classmethod
    def of(cls, scene: Scene, motion: Motion) -> "Usual":
        if not len(motion.source):
            unknown = np.full(scene.frames, np.log(UNKNOWN_CHANGE), np.float32)
            return cls(np.zeros_like(unknown), unknown, unknown, unknown, unknown)
        every = 1 + len(motion.source) // ENOUGH_LINKS
        source = motion.source[::every]
        target = motion.target[::every]
        growth = (scene.log_area[target] - scene.log_area[source]).clip(-MOST_FLICKER, MOST_FLICKER)
        values = (growth, *changes(scene, source, target))
        return cls(*(trend(scene.frame[source], value, scene.frames).astype(np.float32) for value in values))


class Changes(NamedTuple):
    """For each pair of objects, the logarithms of how much they differ."""

    reshaping: np.ndarray
    length: np.ndarray
    width: np.ndarray
    brightness: np.ndarray


def changes(scene: Scene, source: np.ndarray, target: np.ndarray) -> Changes:
    """How much each `source` differs from its `target`."""

    def difference(values: np.ndarray) -> np.ndarray:
        return values.take(target, axis=0) - values.take(source, axis=0)

    return Changes(
        soft_log(norm(difference(scene.shape.stretch)), LEAST_RESHAPING),
        soft_log(np.abs(difference(scene.log_length)), LEAST_SIZE_CHANGE),
        soft_log(np.abs(difference(scene.log_width)), LEAST_SIZE_CHANGE),
        soft_log(np.abs(difference(scene.brightness)), LEAST_BRIGHTNESS_CHANGE),
    )
