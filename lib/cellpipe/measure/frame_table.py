"""A row for each frame: how many cells there are, and what has changed since the frame before."""

import numpy as np

from cellpipe.measure.fates import Fate, Fates, Origin
from cellpipe.measure.object_table import Table
from cellpipe.model import Sequence

GAINS = {"births": Origin.BORN, "entered": Origin.ENTERS, "appeared": Origin.APPEARS}
ENDS = {"divisions": Fate.DIVIDES, "left": Fate.LEAVES, "vanished": Fate.VANISHES}


def frame_table(sequence: Sequence, fates: Fates | None) -> Table:
    """The columns of docs/measuring.md. A track's end counts in the first frame without it, so the counts add up::

    cells[t] = cells[t - 1] + births + entered + appeared - divisions - losses
    """
    grid = sequence.grid
    objects = sequence.objects
    table = {"frame": np.asarray(grid.numbers), "time_min": grid.minutes, "objects": np.diff(objects.bounds)}
    if fates is not None and sequence.lineage is not None:
        tracks = sequence.lineage.tracks
        first = objects.frame[tracks.first]
        after_last = objects.frame[tracks.last] + 1

        def count(frames: np.ndarray) -> np.ndarray:
            return np.bincount(frames, minlength=grid.frames)

        unseen = np.cumsum(count(after_last[fates.fate == Fate.GAP]) - count(first[fates.origin == Origin.GAP]))
        table["cells"] = table["objects"] + unseen
        table |= {name: count(first[fates.origin == origin]) for name, origin in GAINS.items()}
        table |= {name: count(after_last[fates.fate == fate]) for name, fate in ENDS.items()}
        table["losses"] = table["left"] + table["vanished"]
    if not sequence.is_points:
        table["covered_share"] = np.bincount(objects.frame, objects.area, grid.frames) / grid.voxels
    return table
