"""Candidate links with their log-odds, and the chains of objects that the likely ones form."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cellpipe.base.groups import best, find, join, largest, rival, roots, take
from cellpipe.link.graph.features.table import Rows, shared
from cellpipe.link.graph.motion import Motion
from cellpipe.link.graph.network import SURE, chance
from cellpipe.link.graph.scene import Scene

# The two ways to look in time. The opposite of a way is its negative.
AHEAD = 1
BEHIND = -1
WAYS = {"behind": BEHIND, "ahead": AHEAD}
ENDS = {"source": AHEAD, "target": BEHIND}  # the way in which each end of a link looks along it

# In log-odds:
PARTNER = -1.0  # an object's likeliest link gives it a partner from here on (27 %)
TRUSTED = 1.0  # a link without a rival shows how cells move (73 %)
SETTLED = 6.0  # a link without any alternative is not weighed again (99.8 %)


@dataclass(frozen=True, eq=False)
class Side:
    """Links seen from one end: from their sources looking ahead, or from their targets looking behind."""

    scene: Scene
    own: np.ndarray
    other: np.ndarray
    log_odds: np.ndarray

    @cached_property
    def best_link(self) -> np.ndarray:
        """Each object's likeliest link, or -1."""
        return best(self.own, self.log_odds, len(self.scene))

    @cached_property
    def best_odds(self) -> np.ndarray:
        """The log-odds of each object's likeliest link."""
        return take(self.log_odds, self.best_link, -SURE)

    @cached_property
    def rival_odds(self) -> np.ndarray:
        """For each link, the log-odds of the likeliest other link of its object."""
        return rival(self.own, self.log_odds, len(self.scene), -SURE)

    @cached_property
    def second_odds(self) -> np.ndarray:
        """The log-odds of each object's second likeliest link."""
        return take(self.rival_odds, self.best_link, -SURE)

    @cached_property
    def partner(self) -> np.ndarray:
        """The object at the far end of the likeliest link, or the object itself if that link is unlikely."""
        return np.where(self.best_odds > PARTNER, take(self.other, self.best_link), np.arange(len(self.scene)))

    def partner_of(self, ids: np.ndarray, steps: int) -> np.ndarray:
        """The objects that so many steps from partner to partner lead to."""
        for _ in range(steps):
            ids = self.partner[ids]
        return ids

    @cached_property
    def share(self) -> np.ndarray:
        """For each link, the area expected at its far end over the area at this one."""
        return chance(self.log_odds) * self.scene.area[self.other] / self.scene.area[self.own]

    @cached_property
    def mass(self) -> np.ndarray:
        """The sum of each object's shares: about 1 for a cell that goes on."""
        return np.bincount(self.own, self.share, len(self.scene)).astype(np.float32)

    def common_partner_odds(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        """The log-odds of the weaker link in the best pair of links from `one` and `other` to a single object."""
        size = len(self.scene)
        key = self.own * size + self.other
        order = np.argsort(key)
        pair, link = join(one, self.own)
        twin = find(key[order], other[pair] * size + self.other[link])
        weaker = np.minimum(self.log_odds[link], take(self.log_odds[order], twin, -SURE))
        return largest(pair, weaker, len(one), -SURE)


@dataclass(frozen=True, eq=False)
class Links(Rows):
    """Candidate links, sorted by source and then by target.

    Attributes
    ----------
    source, target
        Objects of the scene; the target lies in a later frame.
    overlap
        The pixels that they share, once the view's jumps are taken out.
    log_odds
        That both hold a part of one cell, or of a cell and its daughter.
    """

    scene: Scene
    source: np.ndarray
    target: np.ndarray
    overlap: np.ndarray
    log_odds: np.ndarray

    def __len__(self) -> int:
        return len(self.source)

    @property
    def key(self) -> np.ndarray:
        """One rising number for each link."""
        return self.source * len(self.scene) + self.target

    def select(self, rows: np.ndarray) -> "Links":
        """The links that are marked or listed in `rows`."""
        return Links(self.scene, self.source[rows], self.target[rows], self.overlap[rows], self.log_odds[rows])

    def joined(self, more: "Links") -> "Links":
        """These links and other ones, in order."""
        both = Links(
            self.scene,
            np.append(self.source, more.source),
            np.append(self.target, more.target),
            np.append(self.overlap, more.overlap),
            np.append(self.log_odds, more.log_odds),
        )
        return both.select(np.argsort(both.key, kind="stable"))

    def carried(self, scene: Scene, now: np.ndarray) -> "Links":
        """The links that survive a repair. `now` gives each object's index in the new scene, or -1 if it changed."""
        kept = self.select((now[self.source] >= 0) & (now[self.target] >= 0))
        return replace(kept, scene=scene, source=now[kept.source], target=now[kept.target])

    @cached_property
    def ahead(self) -> Side:
        return Side(self.scene, self.source, self.target, self.log_odds)

    @cached_property
    def behind(self) -> Side:
        return Side(self.scene, self.target, self.source, self.log_odds)

    def side(self, way: int) -> Side:
        return self.ahead if way == AHEAD else self.behind

    @cached_property
    def gap(self) -> np.ndarray:
        """The frames that each link spans: 1 between successive frames."""
        return self.scene.frame[self.target] - self.scene.frame[self.source]

    @cached_property
    def unrivalled(self) -> np.ndarray:
        """Mark the likely links that have no likely rival. They chain objects into *tracklets*."""
        return (self.log_odds > 0) & (self.ahead.rival_odds < 0) & (self.behind.rival_odds < 0)

    @cached_property
    def mutual(self) -> np.ndarray:
        """Mark the likely links that are the likeliest of both their ends. They chain objects into *strands*.

        Unlike a tracklet, a strand runs past rivals. So it stays whole where the borders of touching cells stray,
        and ends only where their number changes.
        """
        rows = np.arange(len(self))
        best_of_source = self.ahead.best_link[self.source] == rows
        best_of_target = self.behind.best_link[self.target] == rows
        return best_of_source & best_of_target & (self.log_odds > 0)

    def chain_end(self, chained: np.ndarray, way: int) -> np.ndarray:
        """The object that each object reaches by following the links marked `chained` one way."""
        side = self.side(way)
        following = np.full(len(self.scene), -1)
        following[side.own[chained]] = side.other[chained]
        return roots(following)

    @shared
    def tracklet_end(self, way: int) -> np.ndarray:
        """The first or the last object of each object's tracklet."""
        return self.chain_end(self.unrivalled, way)

    @shared
    def tracklet_frames(self, way: int) -> np.ndarray:
        """The frames that each object's tracklet lasts before or after it."""
        return np.abs(self.scene.frame[self.tracklet_end(way)] - self.scene.frame)

    @shared
    def strand_frames(self, way: int) -> np.ndarray:
        """The frames that each object's strand lasts before or after it."""
        return np.abs(self.scene.frame[self.chain_end(self.mutual, way)] - self.scene.frame)

    @cached_property
    def motion(self) -> Motion:
        trusted = self.unrivalled & (self.log_odds > TRUSTED) & (self.gap == 1)
        return Motion.of(self.scene, self.source[trusted], self.target[trusted])

    @cached_property
    def unsure(self) -> float:
        """How many links are expected to be wrong, if each is taken for what it likelier is."""
        return float(chance(-np.abs(self.log_odds[self.doubtful])).sum())

    @cached_property
    def doubtful(self) -> np.ndarray:
        """The rows that context could still change. Most links are sure and without a rival, and cost no more work."""
        only_out = np.bincount(self.source, minlength=len(self.scene))[self.source] == 1
        only_in = np.bincount(self.target, minlength=len(self.scene))[self.target] == 1
        settled = only_out & only_in & (self.log_odds > SETTLED) & (self.gap == 1)
        return np.flatnonzero(~settled)
