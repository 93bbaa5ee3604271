"""Count the cells in each mask, and cut the masks that hold several."""

from dataclasses import replace

import numpy as np

from cellpipe.base.groups import distinct
from cellpipe.link.graph.links import BEHIND, Links
from cellpipe.link.graph.matching import Events, choose, links_of
from cellpipe.link.graph.stages.events import weigh_events
from cellpipe.link.graph.state import State
from cellpipe.link.graph.statistics import rarity
from cellpipe.masks import split

CAUTION = 2.0  # added to the cost of every further cell in a mask, as a wrong cut harms a right mask
IMPLAUSIBLE = -6.0  # the log-odds (0.25 %) below which an object is never taken for a clump
COMPANION_COST = 0.01  # of a further cell on a link between clumps; above 0, so that none travels without need


def split_clumps(state: State) -> State:
    """Match and untangle in one program: an object may hold several cells, and cells are conserved along links.

    A merge of two cells is then two moves into one mask, and their parting is two moves out of it.
    """
    if not state.settings.untangle:
        return state
    objects = state.objects
    size = len(objects)
    odds = weigh_events(state, "clumps")

    # One column for each further cell that an object may hold.
    plausible = (odds.clump > IMPLAUSIBLE) & ~state.constraints.protected(size)[:, None]
    if odds.rules.wary:
        plausible &= _ever_forks(odds.links)[:, None]
    clump, further = np.nonzero(plausible)
    shift = rarity(odds.clump[:, 0], size) + odds.rules.wariness(odds.clump[:, 0], odds.links)
    shift = state.statistics.settle("clump_rarity", shift)
    extra_cells = (clump, CAUTION - shift - odds.clump[clump, further])

    moves = odds.moves()
    events = [moves, odds.divisions()]
    for has_room in plausible.T:
        together = moves.rows(has_room[moves.sources[:, 0]] & has_room[moves.targets[:, 0]])
        events.append(Events(together.sources, together.targets, np.maximum(together.cost, 0) + COMPANION_COST))
    chosen, cells = choose(
        events, -odds.appear, -odds.vanish, objects.frame, state.solver, extra_cells, state.constraints
    )

    state = replace(state, candidates=odds.links)
    if (cells == 1).all():
        return state
    source, target = links_of(chosen)
    source, target = np.divmod(distinct(source * size + target), size)
    pieces, whole = split.split_clumps(objects, cells, source, target)
    uncut = np.flatnonzero(np.bincount(whole)[whole] == 1)
    now = np.full(size, -1)
    now[whole[uncut]] = uncut
    return state.edited(pieces, now)


def _ever_forks(links: Links) -> np.ndarray:
    """Mark the objects on whose strand some object has a second candidate link, either way."""
    strand = links.chain_end(links.mutual, BEHIND)
    forks = np.maximum(links.behind.second_odds, links.ahead.second_odds) > IMPLAUSIBLE
    return np.bincount(strand, forks)[strand] > 0
