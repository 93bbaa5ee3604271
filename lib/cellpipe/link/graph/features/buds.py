"""Features of a new cell and a neighbour that it may have budded from. A bud stays on its mother while it grows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cellpipe.base.groups import best, join, largest, rank, rival, roots
from cellpipe.base.neighbours import norm
from cellpipe.link.graph.features.objects import OBJECT
from cellpipe.link.graph.features.scales import TINY_DISTANCE, log_frames, soft_log
from cellpipe.link.graph.features.table import Feature, Features, Rows, shared
from cellpipe.link.graph.scene import Scene

BUD = Features("bud")

LATER = {"soon": 2, "later": 5, "much_later": 10}  # frames after the bud is first seen
FROM_THE_START = {"now": 0, "next": 1} | LATER
GAP_UNIT = 0.1  # typical radii; a gap between two walls that is just visible
WIDEST_GAP = 2  # typical radii
TURN_FLOOR = 0.01  # of 1 less a cosine
LONG = 40  # frames


@dataclass(frozen=True, eq=False)
class Buds(Rows):
    """Pairs of objects in one frame: a `bud` without a `parent`, and a `mother` with one."""

    scene: Scene
    parent: np.ndarray
    bud: np.ndarray
    mother: np.ndarray

    def __len__(self) -> int:
        return len(self.bud)

    @cached_property
    def successor(self) -> np.ndarray:
        """Each object's largest child, or -1."""
        return best(self.parent + 1, self.scene.area, len(self.scene) + 1)[1:]

    @shared
    def after(self, frames: int) -> tuple[np.ndarray, np.ndarray]:
        """The bud and the mother so many links later, or as late as both are seen."""
        if not frames:
            return self.bud, self.mother
        bud, mother = self.after(frames - 1)
        both_go_on = (self.successor[bud] >= 0) & (self.successor[mother] >= 0)
        return np.where(both_go_on, self.successor[bud], bud), np.where(both_go_on, self.successor[mother], mother)

    @shared
    def direction(self, frames: int) -> np.ndarray:
        """The unit vector from the mother to the bud."""
        bud, mother = self.after(frames)
        way = self.scene.way(mother, bud)
        return way / (norm(way)[:, None] + TINY_DISTANCE)

    def alignment(self, ids: np.ndarray, frames: int) -> np.ndarray:
        """How much the objects are stretched along that direction; negative if across it."""
        direction = self.direction(frames)
        axis = (direction[:, :, None] * direction[:, None, :]).reshape(len(self), -1)
        return np.einsum("ni,ni->n", axis, self.scene.shape.stretch[ids])


@BUD.add_for(FROM_THE_START)
@shared
def wall_gap(buds: Buds, frames: int) -> np.ndarray:
    """The distance between the outlines of their ellipses, squeezed like a logarithm; negative where they overlap."""
    scene = buds.scene
    bud, mother = buds.after(frames)
    direction = buds.direction(frames)
    gap = norm(scene.way(mother, bud))
    for ids in (bud, mother):
        inverse_variance = np.einsum("ni,nij,nj->n", direction, scene.precision[ids], direction)
        gap -= np.sqrt((direction.shape[1] + 2) / (inverse_variance + 1e-9))
    return np.arcsinh((gap / scene.typical_radius[bud]).clip(-WIDEST_GAP, WIDEST_GAP) / GAP_UNIT)


@BUD.add_for(FROM_THE_START)
def wall_gap_lead(buds: Buds, frames: int) -> np.ndarray:
    """How much nearer this mother's outline is than that of the nearest other one."""
    nearness = -wall_gap(buds, frames)
    return nearness - rival(buds.bud, nearness, len(buds.scene), -np.arcsinh(WIDEST_GAP / GAP_UNIT))


@BUD.add_for(LATER)
@shared
def turn(buds: Buds, frames: int) -> np.ndarray:
    """The logarithm of how far the bud has wandered around the mother."""
    return soft_log(1 - np.einsum("ni,ni->n", buds.direction(0), buds.direction(frames)), TURN_FLOOR)


@BUD.add_for(LATER)
def turn_lead(buds: Buds, frames: int) -> np.ndarray:
    """How much less it has wandered around this mother than around the best other one."""
    return -turn(buds, frames) - rival(buds.bud, -turn(buds, frames), len(buds.scene), 0)


@BUD.add_for(LATER)
def bud_alignment(buds: Buds, frames: int) -> np.ndarray:
    """How much the bud is stretched away from the mother."""
    return buds.alignment(buds.after(frames)[0], frames)


@BUD.add
def mother_alignment(buds: Buds) -> np.ndarray:
    """How much the mother is stretched towards the bud. Many strains bud at their poles."""
    return buds.alignment(buds.mother, 0)


@BUD.add_for({"bud": 0, "mother": 1})
def growth(buds: Buds, which: int) -> np.ndarray:
    """Its gain in log area over the next frames. A bud grows fast, and its mother hardly."""
    log_area = buds.scene.log_area
    return log_area[buds.after(LATER["later"])[which]] - log_area[buds.after(0)[which]]


@BUD.add
def lifetime(buds: Buds) -> np.ndarray:
    """The logarithm of the frames for which the bud is seen."""
    frame = buds.scene.frame
    return log_frames(frame[roots(buds.successor)[buds.bud]] - frame[buds.bud], LONG)


@BUD.add
def mother_age(buds: Buds) -> np.ndarray:
    """The logarithm of the frames since the mother was first seen; the most, if she was there from the start."""
    frame = buds.scene.frame
    first_seen = frame[roots(buds.parent)[buds.mother]]
    return log_frames(np.where(first_seen > 0, frame[buds.mother] - first_seen, LONG), LONG)


@BUD.add
def mother_rest(buds: Buds) -> np.ndarray:
    """The logarithm of the frames to the nearest other bud in time that lies closest to this mother."""
    frame = buds.scene.frame
    cell = roots(buds.parent)[buds.mother]
    closest = np.flatnonzero(rank(buds.bud, wall_gap(buds, 0) + wall_gap(buds, LATER["soon"])) == 0)
    own, other = join(cell, cell[closest])
    other_bud = buds.bud[closest[other]]
    apart = np.where(other_bud == buds.bud[own], LONG, np.abs(frame[other_bud] - frame[buds.bud[own]]))
    return log_frames(-largest(own, -apart, len(buds), -LONG), LONG)


@BUD.add_all(OBJECT)
def bud(buds: Buds, feature: Feature) -> np.ndarray:
    """Of the bud:"""
    return feature.values(buds.scene)[buds.bud]


@BUD.add_all(OBJECT)
def mother(buds: Buds, feature: Feature) -> np.ndarray:
    """Of the mother:"""
    return feature.values(buds.scene)[buds.mother]
