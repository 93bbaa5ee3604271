"""The log-odds of all events, and the costs that the program gets from them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cellpipe.link.graph.links import Links
from cellpipe.link.graph.matching import Events
from cellpipe.link.graph.statistics import wariness

MOST_CELLS = 4  # in one clump; larger ones are too rare to learn, and cannot be cut well


class Rules(NamedTuple):
    """How a cost model's networks are used. They were fitted under these rules, so the model's file holds them.

    Attributes
    ----------
    skip_bonus
        Added to the log-odds of a skip: a gap left open loses whole cells, where a wrong one only adds a few masks.
    division_bonus
        Added to those of a division: on unfamiliar movies the networks too readily let a daughter appear from nowhere.
    seeks_current
        Whether a steady current is sought before the first links.
    wary
        Whether a repair needs more clear cases of its kind in the movie than unsure links would explain, and
        a clump needs a second cell that joins or leaves it.
    """

    skip_bonus: float = 4.0
    division_bonus: float = 3.0
    seeks_current: bool = True
    wary: bool = True

    def wariness(self, log_odds: np.ndarray, links: Links) -> float:
        """What to add to the log-odds of all possible cases of one kind of segmentation error."""
        return wariness(log_odds, links.unsure, len(links.scene)) if self.wary else 0.0


@dataclass(frozen=True, eq=False)
class Odds:
    """Log-odds of all events.

    Attributes
    ----------
    move
        For each link, that a cell follows it without dividing. Over a gap, that is a skip.
    sisters, divide
        Pairs of links from one object, and that a cell divides along them.
    appear, vanish
        For each object, that a cell in it has no predecessor, or no successor.
    clump
        For each object, that it holds at least 2, 3, ... `MOST_CELLS` cells.
    """

    links: Links
    move: np.ndarray
    sisters: np.ndarray
    divide: np.ndarray
    appear: np.ndarray
    vanish: np.ndarray
    clump: np.ndarray
    rules: Rules

    def moves(self) -> Events:
        """The moves and skips, each costing minus its log-odds."""
        links = self.links
        skips = links.gap > 1
        skip_bonus = self.rules.skip_bonus
        bonus = np.where(skips, skip_bonus + self.rules.wariness(self.move[skips] + skip_bonus / 2, links), 0.0)
        return Events.moves(links.source, links.target, -self.move - bonus)

    def divisions(self) -> Events:
        """The divisions, each costing minus its log-odds."""
        mother = self.links.source[self.sisters[:, :1]]
        return Events(mother, self.links.target[self.sisters], -self.divide - self.rules.division_bonus)
