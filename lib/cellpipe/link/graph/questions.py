"""What the stages ask networks about, and the name of each network that a cost model holds."""

from dataclasses import dataclass

from cellpipe.link.graph.features.buds import BUD
from cellpipe.link.graph.features.confidence import CHOSEN_DIVISION, CHOSEN_LINK
from cellpipe.link.graph.features.events import MOVE, OBJECT_EVENT
from cellpipe.link.graph.features.fragments import FRAGMENT
from cellpipe.link.graph.features.likeness import DIVISION_LIKENESS
from cellpipe.link.graph.features.links import LINK
from cellpipe.link.graph.features.pairs import PAIR
from cellpipe.link.graph.features.table import Features
from cellpipe.link.graph.odds import MOST_CELLS


@dataclass(frozen=True, eq=False)
class Question:
    """The features that a network may read, and what each of its outputs gives the log-odds of."""

    features: Features
    outputs: tuple[str, ...]


IS_PAIR_LINKED = Question(PAIR, ("both hold a part of one cell, or of a cell and its daughter",))
IS_LINK = Question(LINK, IS_PAIR_LINKED.outputs)
IS_ONE_CELL = Question(FRAGMENT, ("both are parts of one cell",))
IS_DIVISION = Question(DIVISION_LIKENESS, ("a cell divides along both links",))
IS_MOVE = Question(MOVE, ("a cell follows the link without dividing",))
OBJECT_EVENTS = Question(
    OBJECT_EVENT,
    ("a cell appears", "a cell vanishes", *(f"it holds at least {cells} cells" for cells in range(2, MOST_CELLS + 1))),
)
IS_LINK_RIGHT = Question(CHOSEN_LINK, ("the chosen link is right",))
IS_DIVISION_RIGHT = Question(CHOSEN_DIVISION, ("the chosen division is right",))
IS_BUD = Question(BUD, ("the new cell has budded from this one",))

NETWORKS: dict[str, Question] = {
    "candidates/pair": IS_PAIR_LINKED,
    "candidates/link": IS_LINK,
    "candidates/link again": IS_LINK,
    "fragments/pair": IS_ONE_CELL,
    "clumps/link": IS_LINK,
    "clumps/division": IS_DIVISION,
    "clumps/move": IS_MOVE,
    "clumps/object": OBJECT_EVENTS,
    "lineage/link": IS_LINK,
    "lineage/division": IS_DIVISION,
    "lineage/move": IS_MOVE,
    "lineage/object": OBJECT_EVENTS,
    "confidence/link": IS_LINK_RIGHT,
    "confidence/division": IS_DIVISION_RIGHT,
    "budding/mother": IS_BUD,
}
"""By "STAGE/WHAT". Stages that ask the same question have a network each, as they meet masks in different repair."""
