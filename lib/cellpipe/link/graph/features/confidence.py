"""Features of the links and divisions that were chosen, now that their rivals have lost."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cellpipe.base.groups import find, largest, rival, roots
from cellpipe.link.graph.features.frames import BORDER_MARGIN, FRAME
from cellpipe.link.graph.features.objects import OBJECT
from cellpipe.link.graph.features.scales import log_frames, scaled
from cellpipe.link.graph.features.table import Column, Feature, Features, Rows, picked, shared
from cellpipe.link.graph.features.tracklets import LONG
from cellpipe.link.graph.links import ENDS, Links
from cellpipe.link.graph.matching import Events, links_of, parents
from cellpipe.link.graph.network import SURE
from cellpipe.link.graph.odds import Odds
from cellpipe.link.graph.scene import Scene

CHOSEN_LINK = Features("chosen link")
CHOSEN_DIVISION = Features("chosen division")


@dataclass(frozen=True, eq=False)
class ChosenLinks(Rows):
    """The links of the chosen events: one for each move, and then two for each division."""

    odds: Odds
    moves: Events
    divisions: Events

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def links(self) -> Links:
        return self.odds.links

    @property
    def scene(self) -> Scene:
        return self.links.scene

    @cached_property
    def rows(self) -> np.ndarray:
        """Where each lies among the candidate links."""
        source, target = links_of([self.moves, self.divisions])
        return find(self.links.key, source * len(self.scene) + target)

    def end(self, way: int) -> np.ndarray:
        """The objects that look this way along their link."""
        return self.links.side(way).own[self.rows]

    def by_division(self, values: np.ndarray) -> np.ndarray:
        """Of values for each chosen link, a row with the two of each division."""
        return values[len(self.moves.cost) :].reshape(-1, 2)


@CHOSEN_LINK.add
def event_odds(chosen: ChosenLinks) -> np.ndarray:
    """The log-odds of the move or the division, with its bonus."""
    return scaled(-np.append(chosen.moves.cost, np.repeat(chosen.divisions.cost, 2)))


@CHOSEN_LINK.add
def link_odds(chosen: ChosenLinks) -> np.ndarray:
    """The log-odds of the link."""
    return scaled(chosen.links.log_odds[chosen.rows])


@CHOSEN_LINK.add
def move_odds(chosen: ChosenLinks) -> np.ndarray:
    """The log-odds that a cell follows the link without dividing."""
    return scaled(chosen.odds.move[chosen.rows])


@CHOSEN_LINK.add
def gap(chosen: ChosenLinks) -> np.ndarray:
    """The logarithm of the frames that the link spans."""
    return np.log(chosen.links.gap[chosen.rows])


@CHOSEN_LINK.add
def divides(chosen: ChosenLinks) -> np.ndarray:
    """1 for a link of a division."""
    return np.arange(len(chosen)) >= len(chosen.moves.cost)


@CHOSEN_LINK.add_for(ENDS)
def rival_odds(chosen: ChosenLinks, way: int) -> np.ndarray:
    """The log-odds of this end's likeliest other link."""
    return scaled(chosen.links.side(way).rival_odds[chosen.rows])


@CHOSEN_LINK.add_for(ENDS)
def unlinked_odds(chosen: ChosenLinks, way: int) -> np.ndarray:
    """The log-odds that the source vanishes, or that the target appears."""
    unlinked = chosen.odds.vanish if way == ENDS["source"] else chosen.odds.appear
    return scaled(unlinked[chosen.end(way)])


@CHOSEN_LINK.add_for(ENDS)
def outward_doubt(chosen: ChosenLinks, way: int) -> np.ndarray:
    """The log-odds against the chosen link into the source, or out of the target."""
    doubt = largest(chosen.end(-way), -chosen.links.log_odds[chosen.rows], len(chosen.scene), -SURE)
    return scaled(doubt[chosen.end(way)])


@CHOSEN_LINK.add_for(ENDS)
def clump_odds(chosen: ChosenLinks, way: int) -> np.ndarray:
    """The log-odds that this end holds several cells."""
    return scaled(chosen.odds.clump[chosen.end(way), 0])


@CHOSEN_LINK.add_for(ENDS)
def size(chosen: ChosenLinks, way: int) -> np.ndarray:
    """This end's log area over that of a typical cell."""
    return OBJECT["relative_size"].values(chosen.scene)[chosen.end(way)]


@CHOSEN_LINK.add_for(ENDS)
def division_odds(chosen: ChosenLinks, way: int) -> np.ndarray:
    """The log-odds of the likeliest division that has the source as its mother, or the target as a daughter."""
    odds = chosen.odds
    members = chosen.links.side(way).own[odds.sisters].ravel()
    return scaled(largest(members, np.repeat(odds.divide, 2), len(chosen.scene), -SURE)[chosen.end(way)])


@CHOSEN_LINK.add_for(ENDS)
def rival_move_odds(chosen: ChosenLinks, way: int) -> np.ndarray:
    """The log-odds of this end's likeliest other move."""
    return scaled(rival(chosen.links.side(way).own, chosen.odds.move, len(chosen.scene), -SURE)[chosen.rows])


@shared
def _track(chosen: ChosenLinks) -> np.ndarray:
    """For each link, the first object of the unbroken chain of chosen moves that its source lies on."""
    return roots(parents([chosen.moves], len(chosen.scene)))[chosen.end(ENDS["source"])]


@CHOSEN_LINK.add
def track_length(chosen: ChosenLinks) -> np.ndarray:
    """The logarithm of the links of its track. False objects seldom last."""
    return log_frames(np.bincount(_track(chosen))[_track(chosen)], LONG)


@CHOSEN_LINK.add_for({name: name for name in ("relative_size", "hollowness", "brightness", "contrast")})
def of_track(chosen: ChosenLinks, name: str) -> np.ndarray:
    """The mean over its track."""
    track = _track(chosen)
    values = OBJECT[name].values(chosen.scene)[chosen.end(ENDS["source"])]
    return np.bincount(track, values)[track] / np.bincount(track)[track]


@CHOSEN_LINK.add
def track_appears(chosen: ChosenLinks) -> np.ndarray:
    """The log-odds that its track began from nothing, in mid-field and after the first frame."""
    first = _track(chosen)
    scene = chosen.scene
    has_excuse = (scene.frame == 0) | (OBJECT["border_clearance"].values(scene) <= BORDER_MARGIN)
    return scaled(np.where(has_excuse, -SURE, chosen.odds.appear)[first])


@CHOSEN_LINK.add_all(FRAME)
def frame(chosen: ChosenLinks, feature: Feature) -> Column:
    """Around the source's frame:"""
    return picked(feature.values(chosen.links), chosen.scene.frame[chosen.end(ENDS["source"])])


@dataclass(frozen=True, eq=False)
class ChosenDivisions(Rows):
    """The divisions among the chosen links."""

    chosen: ChosenLinks

    def __len__(self) -> int:
        return len(self.chosen.divisions.cost)

    @property
    def scene(self) -> Scene:
        return self.chosen.scene


@CHOSEN_DIVISION.add_all(CHOSEN_LINK)
def least(divisions: ChosenDivisions, feature: Feature) -> np.ndarray:
    """The lesser of its two links:"""
    return np.minimum(*divisions.chosen.by_division(feature.values(divisions.chosen)).T)


@CHOSEN_DIVISION.add_all(CHOSEN_LINK)
def most(divisions: ChosenDivisions, feature: Feature) -> np.ndarray:
    """The greater of its two links:"""
    return np.maximum(*divisions.chosen.by_division(feature.values(divisions.chosen)).T)
