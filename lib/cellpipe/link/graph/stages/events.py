"""Weigh all events along the candidate links. The stages for clumps and for the lineage both begin with this."""

import numpy as np

from cellpipe.base.groups import largest, pairs, rank
from cellpipe.link.graph.features.divisions import Divisions
from cellpipe.link.graph.features.events import Moves, ObjectsAmongEvents
from cellpipe.link.graph.features.links import LinksInContext
from cellpipe.link.graph.links import Links
from cellpipe.link.graph.network import SURE
from cellpipe.link.graph.odds import Odds
from cellpipe.link.graph.stages.candidates import extended
from cellpipe.link.graph.state import State

DAUGHTER_CANDIDATES = 4  # an object's likeliest links, which are paired into divisions
UNLIKELY_SISTERS = -8.0  # two links with a lower sum of log-odds are no division


def weigh_events(state: State, stage: str) -> Odds:
    """Ask the networks of a `stage` about links, then divisions, moves and objects. Each sees the answers before."""
    links = extended(state, state.links, f"{stage}/link")

    sisters = possible_sisters(links) if state.settings.divisions else np.zeros((0, 2), int)
    divide = state.costs.log_odds(f"{stage}/division", Divisions(links, sisters))[:, 0]
    division_along = largest(sisters.ravel(), np.repeat(divide, 2), len(links), -SURE)

    move = links.log_odds.copy()
    doubtful = Moves(LinksInContext(links, links.doubtful, links), division_along)
    move[links.doubtful] = state.costs.log_odds(f"{stage}/move", doubtful)[:, 0]
    del doubtful  # and its features

    appear, vanish, *clump = state.costs.log_odds(f"{stage}/object", ObjectsAmongEvents(links, move, division_along)).T
    return Odds(links, move, sisters, divide, appear, vanish, np.column_stack(clump), state.costs.rules)


def possible_sisters(links: Links) -> np.ndarray:
    """Rows of two links from one object, the likelier first."""
    likeliest = np.flatnonzero(rank(links.source, -links.log_odds) < DAUGHTER_CANDIDATES)
    sisters = likeliest[np.stack(pairs(links.source[likeliest]), axis=1)]
    sisters = sisters[links.log_odds[sisters].sum(axis=1) > UNLIKELY_SISTERS]
    swap = links.log_odds[sisters[:, 1]] > links.log_odds[sisters[:, 0]]
    sisters[swap] = sisters[swap, ::-1]
    return sisters
