"""Measure the images over each mask."""

from dataclasses import replace

import numpy as np

from cellpipe.base.parallel import ordered_map
from cellpipe.link.graph.scene import INTENSITY
from cellpipe.link.graph.state import Image, State
from cellpipe.model import Objects


def measure_brightness(state: State) -> State:
    """Give the objects what features need from the pixels, if there are images."""
    if state.image is None:
        return state
    return replace(state, objects=with_intensity(state.objects, state.image, state.workers))


def with_intensity(objects: Objects, image: Image, workers: int = 1) -> Objects:
    """The objects with their column `INTENSITY`. Each frame is read once."""
    grid = objects.grid
    by_frame = ordered_map(lambda t: objects.intensity(t, image(t)), range(grid.frames), grid.threads(workers))
    return objects.with_columns(**{INTENSITY: np.concatenate(list(by_frame)).astype(np.float32)})
