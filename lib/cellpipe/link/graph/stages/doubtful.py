"""Let a segmenter's doubtful masks take part in the linking."""

from dataclasses import replace

import numpy as np

from cellpipe.link.graph.histories import DOUBTFUL
from cellpipe.link.graph.state import State
from cellpipe.masks.edit import Repair, substitute
from cellpipe.masks.shape import contacts
from cellpipe.model import Objects
from cellpipe.model.runs import overlaps

SHRED = 1 / 3  # of a likely mask's pixels; a smaller doubtful mask that touches it is a part of that cell


def admit_doubtful(state: State) -> State:
    """Put the doubtful masks among the others, marked as added. `drop_debris` takes out those that no track needs."""
    doubtful = state.doubtful
    if doubtful is None or not state.settings.fill:
        return state
    covered, _, _ = overlaps(doubtful.runs, state.objects.runs)
    doubtful = doubtful.select(np.bincount(covered, minlength=len(doubtful)) == 0)
    if not len(doubtful):
        return state

    objects = _joined(state.objects, doubtful)
    objects = objects.select(~_shreds(objects))
    return state.edited(objects, np.flatnonzero(~objects.columns[DOUBTFUL]))


def _joined(likely: Objects, doubtful: Objects) -> Objects:
    size = len(likely)
    any_object = np.zeros(len(doubtful), int)  # lends the columns that the doubtful masks lack
    objects, was = substitute(likely, np.zeros(0, int), doubtful.runs, any_object, Repair.ADDED)
    admitted = was >= size
    columns = objects.columns | {DOUBTFUL: admitted}
    for name in columns.keys() & doubtful.columns.keys():
        columns[name][admitted] = doubtful.columns[name][was[admitted] - size]
    return replace(objects, columns=columns)


def _shreds(objects: Objects) -> np.ndarray:
    """Mark the doubtful masks that hang on a much larger likely one, as the lamellae of a spread cell do."""
    doubtful = objects.columns[DOUBTFUL]
    own, other, _, _ = contacts(objects, np.flatnonzero(doubtful))
    hangs_on = ~doubtful[other] & (objects.area[own] < SHRED * objects.area[other])
    return np.bincount(own[hangs_on], minlength=len(objects)) > 0
