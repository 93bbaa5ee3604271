"""Draw masks into the frames that links skip."""

from dataclasses import replace

import numpy as np

from cellpipe.base.groups import largest, take
from cellpipe.link.graph.stages.confidence import DIVISION_CONFIDENCE
from cellpipe.link.graph.state import State
from cellpipe.masks import fill


def fill_gaps(state: State) -> State:
    """Give each skipped frame a blend of the masks on both sides. Its links get the columns of the link it fills."""
    if not state.settings.fill:
        return state
    objects, parent, link = fill.fill_gaps(state.objects, state.parent, state.view_offset)
    # The masks drawn along a link come before the object at which it ends.
    now = largest(link, np.arange(len(objects)), len(state.objects), -1)
    columns = {name: column[link] for name, column in state.link_columns.items()}
    if DIVISION_CONFIDENCE in columns:
        children = np.bincount(parent[parent >= 0], minlength=len(parent))
        columns[DIVISION_CONFIDENCE][take(children, parent, 0) < 2] = np.nan
    return replace(state.edited(objects, now), parent=parent, link_columns=columns)
