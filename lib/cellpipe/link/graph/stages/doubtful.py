"""Let a segmenter's doubtful masks take part in the linking."""

from dataclasses import replace

import numpy as np

from cellpipe.link.graph.histories import DOUBTFUL
from cellpipe.link.graph.state import State
from cellpipe.masks.edit import Repair, substitute
from cellpipe.model.runs import overlaps


def admit_doubtful(state: State) -> State:
    """Put the doubtful masks among the others, marked as added. `drop_debris` takes out those that no track needs."""
    doubtful = state.doubtful
    if doubtful is None or not state.settings.fill:
        return state
    covered, _, _ = overlaps(doubtful.runs, state.objects.runs)
    doubtful = doubtful.select(np.bincount(covered, minlength=len(doubtful)) == 0)
    if not len(doubtful):
        return state

    size = len(state.objects)
    any_object = np.zeros(len(doubtful), int)  # lends the columns that the doubtful masks lack
    objects, was = substitute(state.objects, np.zeros(0, int), doubtful.runs, any_object, Repair.ADDED)
    admitted = was >= size
    columns = objects.columns | {DOUBTFUL: admitted}
    for name in columns.keys() & doubtful.columns.keys():
        columns[name][admitted] = doubtful.columns[name][was[admitted] - size]
    return state.edited(replace(objects, columns=columns), np.flatnonzero(~admitted))
