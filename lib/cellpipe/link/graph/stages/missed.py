"""Look in the images for the cells whose tracks start or end in mid-field."""

from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from cellpipe.link.graph.histories import DOUBTFUL, Histories
from cellpipe.link.graph.links import AHEAD, BEHIND
from cellpipe.link.graph.scene import INTENSITY
from cellpipe.link.graph.stages.lineage import choose_lineage
from cellpipe.link.graph.state import State
from cellpipe.masks.edit import Repair, substitute
from cellpipe.model import Runs

if TYPE_CHECKING:
    from cellpipe.link.graph.following import Find

# What tells a cell that was left out on purpose from one that the segmenter missed:
PLAIN = 1 / 3  # of the typical cell's height above the background; segmenters do lose fainter cells for long
LONG = 12  # frames: twice as long as segmenters usually lose a cell
CORE = 1 / 3  # of what the image shows: a mask this small on a plain cell is its last slice in focus
RARE = 0.02  # cells found for each mask; with more, this segmenter does lose cells


def find_missed_cells(state: State) -> State:
    """Follow each loose end through the images, add the masks that they show, and choose the lineage again."""
    if state.image is None or not state.settings.fill:
        return state
    loose = _loose_ends(state)
    if not any(map(len, loose.values())):
        return state

    # These need SciPy, which takes a while to import.
    from cellpipe.link.graph.appearance import appearance_of
    from cellpipe.link.graph.following import Follower

    appearance = appearance_of(state)
    if appearance is None or not Histories(state).sure.any():
        return state
    follower = Follower(state, appearance)
    for way, ends in loose.items():
        follower.follow(ends, way)
    finds = _unless_left_out(state, follower.finds, appearance.height)
    return choose_lineage(_with_masks(state, finds)) if finds else state


def _unless_left_out(state: State, finds: list["Find"], typical_height: float) -> list["Find"]:
    """The finds, without the cells that seem to have been left out on purpose by a segmenter that seldom loses one.

    Those are plain to see. Yet they have no mask for long, like a dead cell that someone removed, or their last mask
    was only their core, as when a cell leaves the focal plane and its blur stays behind.
    """
    if state.statistics.settle("lost_cells", len(finds) / len(state.objects)) > RARE or not finds:
        return finds
    origin = np.array([find.origin for find in finds])
    _, series = np.unique([find.way * (find.origin + 1) for find in finds], return_inverse=True)
    plain = np.array([find.height for find in finds]) > PLAIN * typical_height
    long_unmasked = np.bincount(series, plain)[series] > LONG

    was_plain = np.array([find.first_height for find in finds]) > PLAIN * typical_height
    mean_area = np.bincount(series, [find.runs.length.sum() for find in finds]) / np.bincount(series)
    only_core = was_plain & (state.objects.area[origin] < CORE * mean_area[series])

    wanted = ~(long_unmasked | only_core) | np.isin(origin, state.constraints.named)
    return list(compress(finds, wanted))


def _with_masks(state: State, finds: list["Find"]) -> State:
    size = len(state.objects)
    runs = Runs.concatenate(find.runs._replace(owner=find.runs.owner + number) for number, find in enumerate(finds))
    scraps = np.concatenate([find.scraps for find in finds])
    origin = np.array([find.origin for find in finds])
    objects, was = substitute(state.objects, scraps, runs, origin, Repair.ADDED)
    new = was >= size
    objects.columns[INTENSITY][new] = np.array([find.intensity for find in finds])[was[new] - size]
    if DOUBTFUL in objects.columns:
        objects.columns[DOUBTFUL][new] = False
    now = np.full(size, -1)
    now[was[~new]] = np.flatnonzero(~new)
    return state.edited(objects, now)


def _loose_ends(state: State) -> dict[int, np.ndarray]:
    """For each way in time, the objects whose tracks stop although the movie goes on, unless a person has said so."""
    histories = Histories(state)
    frame = state.objects.frame
    starts = (state.parent < 0) & (frame > 0)
    ends = (histories.lineage.children == 0) & (frame < state.objects.grid.frames - 1)
    constraints = state.constraints
    starts[constraints.starts] = False
    ends[constraints.ends] = False
    # New masks could lead around a link that was cut.
    ends[constraints.forbidden[:, 0]] = False
    starts[constraints.forbidden[:, 1]] = False
    return {AHEAD: np.flatnonzero(ends & ~histories.doubted), BEHIND: np.flatnonzero(starts & ~histories.doubted)}
