"""Features for the events that are weighed once divisions are: a plain move, and what becomes of an object."""

from dataclasses import dataclass

import numpy as np

from cellpipe.base.groups import largest
from cellpipe.link.graph.features.frames import FRAME
from cellpipe.link.graph.features.links import LINK, LinksInContext
from cellpipe.link.graph.features.scales import scaled
from cellpipe.link.graph.features.table import Column, Feature, Features, Rows, picked, shared
from cellpipe.link.graph.features.tracklets import TRACKLET
from cellpipe.link.graph.links import ENDS, WAYS, Links
from cellpipe.link.graph.network import SURE, chance
from cellpipe.link.graph.scene import Scene

MOVE = Features("move", base=LINK, base_rows=lambda moves: moves.context)
OBJECT_EVENT = Features("object among events", base=TRACKLET, base_rows=lambda objects: objects.links)


def _best_of_each_object(links: Links, log_odds: np.ndarray, way: int) -> np.ndarray:
    return largest(links.side(way).own, log_odds, len(links.scene), -SURE)


@dataclass(frozen=True, eq=False)
class Moves(Rows):
    """Links that a cell may follow without dividing.

    `division_odds` holds, for every candidate link, the log-odds of the likeliest division along it.
    """

    context: LinksInContext
    division_odds: np.ndarray

    def __len__(self) -> int:
        return len(self.context)

    @property
    def scene(self) -> Scene:
        return self.context.scene


@MOVE.add
def division_along(moves: Moves) -> np.ndarray:
    """The log-odds of the likeliest division along the link."""
    return scaled(moves.division_odds[moves.context.rows])


@MOVE.add_for(ENDS)
def any_division(moves: Moves, way: int) -> np.ndarray:
    """The log-odds that the source is a mother, or that the target is a daughter."""
    return scaled(_best_of_each_object(moves.context.links, moves.division_odds, way)[moves.context.end(way)])


@dataclass(frozen=True, eq=False)
class ObjectsAmongEvents(Rows):
    """All objects, given for each link the log-odds of a move and of the likeliest division along it."""

    links: Links
    move_odds: np.ndarray
    division_odds: np.ndarray

    def __len__(self) -> int:
        return len(self.scene)

    @property
    def scene(self) -> Scene:
        return self.links.scene


@OBJECT_EVENT.add_for(WAYS)
@shared
def division_odds(objects: ObjectsAmongEvents, way: int) -> np.ndarray:
    """The log-odds that it was just born, or is about to divide."""
    return scaled(_best_of_each_object(objects.links, objects.division_odds, way))


@OBJECT_EVENT.add_for(WAYS)
def end_division_odds(objects: ObjectsAmongEvents, way: int) -> np.ndarray:
    """The log-odds that its tracklet begins, or ends, in a division."""
    return division_odds(objects, way)[objects.links.tracklet_end(way)]


@OBJECT_EVENT.add_for(WAYS)
def move_odds(objects: ObjectsAmongEvents, way: int) -> np.ndarray:
    """The log-odds of its likeliest move."""
    return scaled(_best_of_each_object(objects.links, objects.move_odds, way))


@OBJECT_EVENT.add_for(WAYS)
@shared
def moving_cells(objects: ObjectsAmongEvents, way: int) -> np.ndarray:
    """The expected number of cells that move into it, or out of it."""
    return np.bincount(objects.links.side(way).own, chance(objects.move_odds), len(objects))


@OBJECT_EVENT.add_for(WAYS)
def end_moving_cells(objects: ObjectsAmongEvents, way: int) -> np.ndarray:
    """The expected number of cells that move into its tracklet, or out of it."""
    return moving_cells(objects, way)[objects.links.tracklet_end(way)]


@OBJECT_EVENT.add_all(FRAME)
def frame(objects: ObjectsAmongEvents, feature: Feature) -> Column:
    """Around its frame:"""
    return picked(feature.values(objects.links), objects.scene.frame)
