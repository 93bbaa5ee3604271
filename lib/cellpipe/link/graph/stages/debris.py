"""Drop the masks that are no cells.

Masks are judged a cell at a time, from its first frame to its last or to its division. In doubt they stay: the
challenge counts a missed cell as ten false ones, and a false track is easier to filter out than a lost one to recover.
"""

import numpy as np

from cellpipe.link.graph.histories import EXTREMES, Histories
from cellpipe.link.graph.scene import INTENSITY
from cellpipe.link.graph.stages.lineage import choose_lineage
from cellpipe.link.graph.state import State

# Of the smallest cells' pixels:
SPECK = 0.3  # too few for a cell, however long they last
BRIEF_SPECK = 0.5  # too few for a brief one; larger brief masks are often all that shows of a dim cell

UNLIKE = 0.5  # of the sure cells' range in brightness or in texture: so far outside it, a mask is of another kind


def drop_debris(state: State) -> State:
    """Drop the doubtful masks that no track needs, and those against which chance, track, size and look speak."""
    settings = state.settings
    if not (settings.fill or settings.untangle or settings.drop_debris):
        return state
    histories = Histories(state)
    dropped = histories.doubted
    if settings.drop_debris and histories.sure.any():
        dropped = dropped | (histories.stray & (_too_small(histories) | _unlike_cells(histories)))
    if not dropped.any():
        return state
    keep = ~dropped | histories.ever(state.constraints.protected(len(dropped)))
    return state.edited(state.objects.select(keep), np.where(keep, np.cumsum(keep) - 1, -1))


def link_again(state: State) -> State:
    """Choose the lineage anew if masks have come or gone since it was chosen."""
    return state if state.chosen is not None else choose_lineage(state)


def _too_small(histories: Histories) -> np.ndarray:
    """Mark the specks, and the brief tracks that are far smaller than the smallest cells."""
    smallest, _ = histories.sizes
    size = histories.highest(histories.state.objects.area) / smallest
    return (size < SPECK) | (histories.brief & (size < BRIEF_SPECK))


def _unlike_cells(histories: Histories) -> np.ndarray:
    """Mark the brief tracks that are far brighter or darker than cells, and the tracks that the images never show."""
    state = histories.state
    unlike = np.zeros(len(state.objects), bool)
    if state.image is None:
        return unlike
    for name, value in zip(("brightness", "texture"), state.objects.columns[INTENSITY].T):
        low, high = np.quantile(value[histories.sure], [EXTREMES, 1 - EXTREMES])
        low = state.statistics.settle(f"least_cell_{name}", low)
        high = state.statistics.settle(f"most_cell_{name}", high)
        slack = UNLIKE * max(high - low, abs(high) / 2)
        unlike |= ~histories.ever((value >= low - slack) & (value <= high + slack))
    return (histories.brief & unlike) | _never_seen(histories)


def _never_seen(histories: Histories) -> np.ndarray:
    """Mark the tracks too short or small to be sure whose masks all lie on plain background."""
    from cellpipe.link.graph.appearance import appearance_of, heights  # SciPy takes a while to import

    state = histories.state
    suspect = histories.stray & ~histories.sure
    appearance = appearance_of(state) if suspect.any() else None
    if appearance is None:
        return np.zeros(len(suspect), bool)
    height, visible = heights(state, np.flatnonzero(suspect), appearance)
    return suspect & ~histories.ever(visible | np.isnan(height))
