"""Link masks that hold one cell each."""

from dataclasses import replace

from cellpipe.link.graph.features.confidence import ChosenLinks
from cellpipe.link.graph.matching import choose, parents
from cellpipe.link.graph.stages.events import weigh_events
from cellpipe.link.graph.state import State


def choose_lineage(state: State) -> State:
    """Choose the likeliest consistent moves, skips, divisions, appearances and disappearances."""
    odds = weigh_events(state, "lineage")
    events = [odds.moves(), odds.divisions()]
    (moves, divisions), _ = choose(
        events, -odds.appear, -odds.vanish, state.objects.frame, state.solver, constraints=state.constraints
    )
    parent = parents([moves, divisions], len(state.objects))
    return replace(state, parent=parent, candidates=odds.links, chosen=ChosenLinks(odds, moves, divisions))
