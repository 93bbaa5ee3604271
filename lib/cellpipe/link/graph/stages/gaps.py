"""Draw masks into the frames that links skip."""

from dataclasses import replace

import numpy as np

from cellpipe.base.groups import largest, take
from cellpipe.link.graph.histories import DOUBTFUL
from cellpipe.link.graph.stages.confidence import DIVISION_CONFIDENCE
from cellpipe.link.graph.state import State
from cellpipe.masks import fill
from cellpipe.model import Lineage


def fill_gaps(state: State) -> State:
    """Give each skipped frame a blend of the masks on both sides, unless its image shows that no cell is there.

    The new links get the columns of the link that they fill.
    """
    if not state.settings.fill:
        return state
    objects, parent, link = fill.fill_gaps(state.objects, state.parent, state.view_offset)
    # The masks drawn along a link come before the object at which it ends.
    now = largest(link, np.arange(len(objects)), len(state.objects), -1)

    drawn = np.flatnonzero(now[link] != np.arange(len(objects)))
    if state.image is not None and len(drawn):
        filled = replace(state, objects=objects, parent=parent)
        keep = np.ones(len(objects), bool)
        keep[drawn] = ~_on_background(filled, drawn, now[state.parent[link[drawn]]], now[link[drawn]])
        parent = Lineage.from_parents(parent, objects.frame).select(keep, bridge=True).parent
        objects = objects.select(keep)
        link = link[keep]
        now = (np.cumsum(keep) - 1)[now]

    columns = {name: column[link] for name, column in state.link_columns.items()}
    if DIVISION_CONFIDENCE in columns:
        children = np.bincount(parent[parent >= 0], minlength=len(parent))
        columns[DIVISION_CONFIDENCE][take(children, parent, 0) < 2] = np.nan
    return replace(state.edited(objects, now), parent=parent, link_columns=columns)


def _on_background(state: State, drawn: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Mark the `drawn` masks under which the image shows nothing.

    That counts if it does show the cell `before` and `after`, or if the segmenter doubted one of those masks.
    """
    from cellpipe.link.graph.appearance import appearance_of, heights  # SciPy takes a while to import
    from cellpipe.link.graph.outline import FADING

    appearance = appearance_of(state)
    if appearance is None:
        return np.zeros(len(drawn), bool)
    height, visible = heights(state, np.concatenate([drawn, before, after]), appearance)
    faded = height[drawn] < FADING * np.minimum(height[before], height[after])
    vanished = faded & visible[before] & visible[after]
    doubtful = state.objects.columns.get(DOUBTFUL, np.zeros(len(height), bool))
    never_sure = (doubtful[before] | doubtful[after]) & ~np.isnan(height[drawn])
    return ~visible[drawn] & (vanished | never_sure)
