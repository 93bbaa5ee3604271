"""A small part of a long movie that stands for the whole."""

import numpy as np

from cellpipe.masks.shape import measuring_grid
from cellpipe.model import Grid, Objects, Sequence
from cellpipe.model.objects import joined

SAMPLE_OBJECTS = 20_000
FEWEST_CELLS = 150  # in a frame of the sample, so that most have all their neighbours and stay in it for long
SHAPE_FRAMES = 16  # that show how flat the cells look

# The statistics that come from the sample. The others hang on the frame's sides or on the images, or need many
# divisions; each stretch measures those for itself.
SHARED = ("cycle_length", "persistence", "drift_weight", "neighbour_weight", "fragment_rarity", "clump_rarity")


def common_grid(objects: Objects) -> Grid:
    """The grid on which all stretches are measured."""
    grid = objects.grid
    if grid.ndim == 2 or grid.spacing_known:
        return grid
    filled = np.flatnonzero(np.diff(objects.bounds))
    step = max(1, len(filled) // SHAPE_FRAMES)
    return grid.with_spacing(measuring_grid(objects.stretch(int(filled[0]), grid.frames, step)).spacing)


def sample_of(objects: Objects) -> Sequence:
    """The cells around one place, over as many frames as possible around the middle one of the movie's objects."""
    middle = int(np.searchsorted(objects.bounds, len(objects) // 2, "right")) - 1
    in_middle = objects.in_frame(middle)
    cells = min(len(in_middle), max(FEWEST_CELLS, SAMPLE_OBJECTS // objects.grid.frames))
    frames = max(1, SAMPLE_OBJECTS // cells)
    first = max(0, min(middle - frames // 2, objects.grid.frames - frames))
    grid = objects.grid.stretch(first, first + frames)

    centre = in_middle.position[_distances(in_middle, np.median(in_middle.position, axis=0)).argmin()]
    reach = np.sort(_distances(in_middle, centre))[cells - 1] if cells < len(in_middle) else np.inf

    def near(t: int) -> Objects:
        masks = objects.in_frame(t)
        return masks.select(_distances(masks, centre) <= reach)

    return Sequence(joined(grid, map(near, range(first, first + grid.frames))))


def _distances(masks: Objects, centre: np.ndarray) -> np.ndarray:
    return np.linalg.norm(masks.position - centre, axis=1)
