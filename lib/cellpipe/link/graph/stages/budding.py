"""Link each bud to the cell that it grows from."""

from dataclasses import replace

import numpy as np

from cellpipe.link.graph.features.buds import Buds
from cellpipe.link.graph.matching import Events, choose, links_of
from cellpipe.link.graph.network import chance
from cellpipe.link.graph.stages.confidence import CONFIDENCE, DIVISION_CONFIDENCE
from cellpipe.link.graph.state import State

BUD_BONUS = 2.0  # added to the log-odds: between two or three likely mothers, a guess is better than none


def link_buds(state: State) -> State:
    """Write each budding as a division: the mother's last mask without the bud is the parent of both."""
    if not (state.settings.budding and state.settings.divisions):
        return state
    size = len(state.objects)
    pairs = possible_buds(state)
    log_odds = state.costs.log_odds("budding/mother", pairs)[:, 0]
    events = [Events.moves(state.parent[pairs.mother], pairs.bud, -log_odds - BUD_BONUS)]
    (chosen,), _ = choose(events, np.zeros(size), np.zeros(size), state.objects.frame, state.solver)
    source, bud = links_of([chosen])

    parent = state.parent.copy()
    parent[bud] = source
    mother = pairs.successor[source]
    confidence = state.link_columns[CONFIDENCE].copy()
    confidence[bud] = chance(-chosen.cost - BUD_BONUS)
    division_confidence = state.link_columns[DIVISION_CONFIDENCE].copy()
    division_confidence[bud] = division_confidence[mother] = confidence[bud] * confidence[mother]
    columns = {CONFIDENCE: confidence, DIVISION_CONFIDENCE: division_confidence}
    return replace(state, parent=parent, link_columns=state.link_columns | columns)


def possible_buds(state: State) -> Buds:
    """Each object without a parent, with each of its larger neighbours that is its parent's only child."""
    scene = state.links.scene
    parent = state.parent
    is_only_child = (parent >= 0) & (np.bincount(parent + 1)[parent + 1] == 1)
    row, column = np.nonzero((parent < 0)[:, None] & (scene.neighbours.index >= 0))
    mother = scene.neighbours.index[row, column].astype(int)
    near = scene.neighbours.distance[row, column] < scene.reach[row] + scene.reach[mother]
    possible = near & is_only_child[mother] & (scene.area[mother] > scene.area[row])
    bud = row[possible]
    mother = mother[possible]
    allowed = state.constraints.allows(parent[mother], bud, len(scene))
    return Buds(scene, parent, bud[allowed], mother[allowed])
