"""Features of a division: the mother's past, the sisters' symmetry and future, and what else could explain them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cellpipe.base.groups import best, rival
from cellpipe.base.neighbours import norm
from cellpipe.link.graph.features.cycle import AGE, FATE
from cellpipe.link.graph.features.frames import FRAME
from cellpipe.link.graph.features.neighbourhood import carried_overlap
from cellpipe.link.graph.features.scales import (
    MASS_FLOOR,
    RADIUS_FLOOR,
    SEPARATION_FLOOR,
    STEP_FLOOR,
    STRETCH_FLOOR,
    TINY_DISTANCE,
    log_frames,
    scaled,
    soft_log,
)
from cellpipe.link.graph.features.table import Column, Feature, Features, Rows, picked, shared
from cellpipe.link.graph.features.tracklets import TRACKLET
from cellpipe.link.graph.links import AHEAD, BEHIND, Links
from cellpipe.link.graph.network import SURE
from cellpipe.link.graph.scene import Scene, Shape

DIVISION = Features("division")

SISTERS = {"first": 0, "second": 1}  # the first has the likelier link
FROM_BIRTH = {"newborn": 0, "next": 1, "next_but_one": 2}  # steps from partner to partner
AFTER_BIRTH = {"next": 1, "next_but_one": 2, "next_but_two": 3}

LONG_LIVED = 20  # frames
SIZE_DIFFERENCE_FLOOR = 0.05  # of log area


@dataclass(frozen=True, eq=False)
class Divisions(Rows):
    """Possible divisions. Each row of `sisters` holds two of the `links` from one object, the likelier first."""

    links: Links
    sisters: np.ndarray

    def __len__(self) -> int:
        return len(self.sisters)

    @property
    def scene(self) -> Scene:
        return self.links.scene

    @cached_property
    def mother(self) -> np.ndarray:
        return self.links.source[self.sisters[:, 0]]

    @cached_property
    def earlier_mother(self) -> np.ndarray:
        """The mother two partners earlier, before she began to round up or to condense."""
        return self.links.behind.partner_of(self.mother, steps=2)

    @shared
    def daughters(self, steps: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """Both daughters, so many partners after their birth."""
        first = self.links.target[self.sisters[:, 0]]
        second = self.links.target[self.sisters[:, 1]]
        return self.links.ahead.partner_of(first, steps), self.links.ahead.partner_of(second, steps)

    @cached_property
    def distance(self) -> np.ndarray:
        """Between the daughters."""
        return norm(self.scene.way(*self.daughters())) + TINY_DISTANCE

    @cached_property
    def log_area(self) -> np.ndarray:
        """Of both daughters together."""
        first, second = self.daughters()
        return np.log(self.scene.area[first] + self.scene.area[second])

    @cached_property
    def union(self) -> tuple[np.ndarray, Shape]:
        """The centre and the shape of both daughters together."""
        return self.scene.union(*self.daughters())

    @cached_property
    def lifetime(self) -> np.ndarray:
        """The frames that both daughters' strands last."""
        first, second = self.daughters()
        frames = self.links.strand_frames(AHEAD)
        return np.minimum(frames[first], frames[second])

    @cached_property
    def _axis(self) -> np.ndarray:
        """The line between the daughters, as a flattened tensor."""
        apart = self.scene.way(*self.daughters())
        outer = apart[:, :, None] * apart[:, None, :]
        return outer.reshape(len(self), -1) / self.distance[:, None] ** 2

    def alignment(self, ids: np.ndarray) -> np.ndarray:
        """How much the objects are stretched along the line between the daughters; negative if across it."""
        return np.einsum("ni,ni->n", self._axis, self.scene.shape.stretch[ids])


@DIVISION.add_for(SISTERS)
def odds(divisions: Divisions, sister: int) -> np.ndarray:
    """The log-odds of this daughter's link."""
    return scaled(divisions.links.log_odds[divisions.sisters[:, sister]])


@DIVISION.add_for(SISTERS)
def gap(divisions: Divisions, sister: int) -> np.ndarray:
    """The logarithm of the frames that this daughter's link spans."""
    return np.log(divisions.links.gap[divisions.sisters[:, sister]])


@DIVISION.add_for(SISTERS)
def other_parent_odds(divisions: Divisions, sister: int) -> np.ndarray:
    """The log-odds of the likeliest other link to this daughter."""
    return scaled(divisions.links.behind.rival_odds[divisions.sisters[:, sister]])


@DIVISION.add_for(SISTERS)
def overlap(divisions: Divisions, sister: int) -> np.ndarray:
    """The share of this daughter's pixels that the mother covers."""
    return divisions.links.overlap[divisions.sisters[:, sister]] / divisions.scene.area[divisions.daughters()[sister]]


@DIVISION.add_for(SISTERS)
def alignment(divisions: Divisions, sister: int) -> np.ndarray:
    """How much this daughter is stretched along the line between the two."""
    return divisions.alignment(divisions.daughters()[sister])


@DIVISION.add
def mother_alignment(divisions: Divisions) -> np.ndarray:
    """How much the mother is stretched along the line between her daughters."""
    return divisions.alignment(divisions.mother)


@DIVISION.add
def other_mass(divisions: Divisions) -> np.ndarray:
    """The logarithm of the area that the mother's other links lead to, over her own."""
    ahead = divisions.links.ahead
    rest = ahead.mass[divisions.mother] - ahead.share[divisions.sisters].sum(axis=1)
    return soft_log(np.maximum(rest, 0), MASS_FLOOR)


@DIVISION.add
def rival_division_odds(divisions: Divisions) -> np.ndarray:
    """The mean log-odds of the links of the mother's best other division."""
    mean_odds = divisions.links.log_odds[divisions.sisters].sum(axis=1) / 2
    return scaled(rival(divisions.mother, mean_odds, len(divisions.scene), -SURE))


@DIVISION.add
def growth(divisions: Divisions) -> np.ndarray:
    """The log area of both daughters, less the mother's."""
    return divisions.log_area - divisions.scene.log_area[divisions.mother]


@DIVISION.add
def growth_since_earlier(divisions: Divisions) -> np.ndarray:
    """The log area of both daughters, less the mother's two partners earlier."""
    return divisions.log_area - divisions.scene.log_area[divisions.earlier_mother]


@shared
def _centre_shift(divisions: Divisions) -> np.ndarray:
    centre, _ = divisions.union
    return norm(centre - divisions.scene.place[divisions.mother])


@DIVISION.add
def shift_in_radii(divisions: Divisions) -> np.ndarray:
    """The logarithm of the distance from the mother to the daughters' common centre, in her radii."""
    return soft_log(_centre_shift(divisions) / divisions.scene.radius[divisions.mother], RADIUS_FLOOR)


@DIVISION.add
def shift_in_steps(divisions: Divisions) -> np.ndarray:
    """The logarithm of the distance from the mother to the daughters' common centre, in typical steps."""
    return soft_log(_centre_shift(divisions) / divisions.links.motion.step[divisions.mother], STEP_FLOOR)


@DIVISION.add
def imbalance(divisions: Divisions) -> np.ndarray:
    """The difference of the daughters' distances from the mother, over their sum."""
    first, second = (norm(divisions.scene.way(divisions.mother, daughter)) for daughter in divisions.daughters())
    return np.abs(first - second) / (first + second + TINY_DISTANCE)


@DIVISION.add
def distance_in_mother_radii(divisions: Divisions) -> np.ndarray:
    """The logarithm of the distance between the daughters, in the mother's radii."""
    return soft_log(divisions.distance / divisions.scene.radius[divisions.mother])


@DIVISION.add
def distance_in_own_radii(divisions: Divisions) -> np.ndarray:
    """The logarithm of the distance between the daughters, over the sum of their radii."""
    first, second = divisions.daughters()
    return soft_log(divisions.distance / (divisions.scene.radius[first] + divisions.scene.radius[second]))


@DIVISION.add
def union_hollowness(divisions: Divisions) -> np.ndarray:
    """The hollowness of both daughters together."""
    _, shape = divisions.union
    return shape.hollowness


@DIVISION.add
def stretch_difference(divisions: Divisions) -> np.ndarray:
    """The logarithm of how much the daughters differ in elongation and direction."""
    first, second = divisions.daughters()
    stretch = divisions.scene.shape.stretch
    return soft_log(norm(stretch[first] - stretch[second]), STRETCH_FLOOR)


@DIVISION.add
def rejoin_odds(divisions: Divisions) -> np.ndarray:
    """The log-odds that both daughters' tracklets end in one object, as fragments do."""
    first, second = divisions.daughters()
    last = divisions.links.tracklet_end(AHEAD)
    return scaled(divisions.links.ahead.common_partner_odds(last[first], last[second]))


@DIVISION.add
def lifetime(divisions: Divisions) -> np.ndarray:
    """The logarithm of the frames that both daughters' strands last."""
    return log_frames(divisions.lifetime, LONG_LIVED)


@DIVISION.add
def starts_a_strand(divisions: Divisions) -> np.ndarray:
    """1 if a daughter has no past of her own."""
    first, second = divisions.daughters()
    past = divisions.links.strand_frames(BEHIND)
    return (past[first] == 0) | (past[second] == 0)


def _difference(divisions: Divisions, values: np.ndarray, steps: int) -> np.ndarray:
    first, second = divisions.daughters(steps)
    return np.abs(values[first] - values[second])


@DIVISION.add_for(FROM_BIRTH)
def size_difference(divisions: Divisions, steps: int) -> np.ndarray:
    """The logarithm of how much the daughters differ in log area."""
    return soft_log(_difference(divisions, divisions.scene.log_area, steps), SIZE_DIFFERENCE_FLOOR)


@DIVISION.add_for(FROM_BIRTH)
def brightness_difference(divisions: Divisions, steps: int) -> np.ndarray:
    """How much the daughters differ in brightness."""
    return _difference(divisions, divisions.scene.brightness, steps)


@DIVISION.add_for(FROM_BIRTH)
def contrast_difference(divisions: Divisions, steps: int) -> np.ndarray:
    """How much the daughters differ in contrast."""
    return _difference(divisions, divisions.scene.contrast, steps)


@DIVISION.add_for(AFTER_BIRTH)
def separation(divisions: Divisions, steps: int) -> np.ndarray:
    """The logarithm of the distance between the daughters, over that at their birth."""
    return soft_log(norm(divisions.scene.way(*divisions.daughters(steps))) / divisions.distance, SEPARATION_FLOOR)


@shared
def _carried_overlap(divisions: Divisions, sister: int) -> np.ndarray:
    links = divisions.links
    overlap = links.overlap[divisions.sisters[:, sister]]
    return carried_overlap(links, divisions.mother, divisions.daughters()[sister], overlap)


@DIVISION.add_for(SISTERS)
def carried_share(divisions: Divisions, sister: int) -> np.ndarray:
    """The share of this daughter's pixels that the mother covers, once the flow has carried her."""
    return _carried_overlap(divisions, sister) / divisions.scene.area[divisions.daughters()[sister]]


@DIVISION.add
def shared_out(divisions: Divisions) -> np.ndarray:
    """The share of the mother's pixels that her daughters cover, once the flow has carried her."""
    return (_carried_overlap(divisions, 0) + _carried_overlap(divisions, 1)) / divisions.scene.area[divisions.mother]


@DIVISION.add
def shift_beyond_flow(divisions: Divisions) -> np.ndarray:
    """The logarithm of how far the daughters' common centre is from where the flow carries the mother, in steps."""
    centre, _ = divisions.union
    mother = divisions.mother
    motion = divisions.links.motion
    return soft_log(
        norm(centre - divisions.scene.place[mother] - motion.flow[mother]) / motion.step[mother], STEP_FLOOR
    )


@DIVISION.add
def union_reshaping(divisions: Divisions) -> np.ndarray:
    """The logarithm of how much both daughters together differ from the mother in elongation and direction."""
    _, shape = divisions.union
    return soft_log(norm(shape.stretch - divisions.scene.shape.stretch[divisions.mother]), STRETCH_FLOOR)


@DIVISION.add
def narrowing(divisions: Divisions) -> np.ndarray:
    """The daughters' mean log width, less the mother's: 0 for rods."""
    first, second = divisions.daughters()
    log_width = divisions.scene.log_width
    return (log_width[first] + log_width[second]) / 2 - log_width[divisions.mother]


@DIVISION.add_for(SISTERS)
def other_parents_choice(divisions: Divisions, sister: int) -> np.ndarray:
    """How well this daughter's likeliest other parent can do without her: the log-odds of its best other link."""
    links = divisions.links
    own = divisions.sisters[:, sister]
    likeliest = links.behind.best_link[links.target[own]]
    runner_up = _runner_up_behind(links)[links.target[own]]
    other = np.where(likeliest == own, runner_up, likeliest)
    return scaled(np.where(other == own, SURE, links.ahead.rival_odds[other]))


@shared
def _runner_up_behind(links: Links) -> np.ndarray:
    """Each object's second likeliest link from the past, or its only one."""
    is_best = links.behind.best_link[links.target] == np.arange(len(links))
    return best(links.target, np.where(is_best, -np.inf, links.log_odds), len(links.scene))


@DIVISION.add_all(FRAME)
def frame(divisions: Divisions, feature: Feature) -> Column:
    """Around the mother's frame:"""
    return picked(feature.values(divisions.links), divisions.scene.frame[divisions.mother])


@DIVISION.add_all(TRACKLET, AGE)
def mother(divisions: Divisions, feature: Feature) -> Column:
    """Of the mother:"""
    return picked(feature.values(divisions.links), divisions.mother)


@DIVISION.add_all(TRACKLET)
def daughters_mean(divisions: Divisions, feature: Feature) -> Column:
    """The mean of both daughters:"""
    values = feature.values(divisions.links)
    first, second = divisions.daughters()
    return lambda part: (values.take(first[part]) + values.take(second[part])) / 2


@DIVISION.add_all(TRACKLET)
def daughters_difference(divisions: Divisions, feature: Feature) -> Column:
    """How much the daughters differ:"""
    values = feature.values(divisions.links)
    first, second = divisions.daughters()
    return lambda part: np.abs(values.take(first[part]) - values.take(second[part]))


@DIVISION.add_all(FATE)
def daughters_least(divisions: Divisions, feature: Feature) -> Column:
    """The lesser of both daughters:"""
    values = feature.values(divisions.links)
    first, second = divisions.daughters()
    return np.minimum(values[first], values[second])
