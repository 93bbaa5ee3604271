"""Say how far each link and each division of the lineage can be trusted."""

from dataclasses import replace

import numpy as np

from cellpipe.link.graph.features.confidence import ChosenDivisions
from cellpipe.link.graph.links import ENDS
from cellpipe.link.graph.network import chance
from cellpipe.link.graph.state import State
from cellpipe.model.lineage import CORRECTED

CONFIDENCE = "confidence"  # a link column: the chance that the link is right
DIVISION_CONFIDENCE = "division_confidence"  # a link column: the chance that its division is; NaN outside one


def rate_links(state: State) -> State:
    """Add the confidences. Fixed links are sure, and are marked as `CORRECTED`."""
    chosen = state.chosen
    assert chosen is not None, "this stage must follow choose_lineage"
    size = len(state.objects)
    target = chosen.end(ENDS["target"])
    fixed = state.constraints.fixed_parent(size) >= 0

    link_right = chance(state.costs.log_odds("confidence/link", chosen)[:, 0])
    link_right[fixed[target]] = 1
    confidence = np.full(size, np.nan, np.float32)
    confidence[target] = link_right

    # A division is right if both its links are. Alone, its own network is too doubtful of unfamiliar cells.
    by_own_network = chance(state.costs.log_odds("confidence/division", ChosenDivisions(chosen))[:, 0])
    division_right = (by_own_network + chosen.by_division(link_right).prod(axis=1)) / 2
    daughters = chosen.divisions.targets
    division_right[fixed[daughters].all(axis=1)] = 1
    division_confidence = np.full(size, np.nan, np.float32)
    division_confidence[daughters] = division_right[:, None]

    columns: dict[str, np.ndarray] = {CONFIDENCE: confidence, DIVISION_CONFIDENCE: division_confidence}
    if fixed.any():
        columns[CORRECTED] = fixed
    return replace(state, link_columns=state.link_columns | columns)
