"""Features of a link that its two objects and the movie's motion give, before any link has been weighed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cellpipe.base.groups import rival
from cellpipe.base.neighbours import norm
from cellpipe.link.graph.features.objects import OBJECT
from cellpipe.link.graph.features.scales import RADIUS_FLOOR, STEP_FLOOR, STRETCH_FLOOR, soft_log
from cellpipe.link.graph.features.table import Column, Feature, Features, Rows, picked, shared
from cellpipe.link.graph.features.usual import Changes, Usual, changes
from cellpipe.link.graph.links import AHEAD, ENDS
from cellpipe.link.graph.motion import Motion
from cellpipe.link.graph.scene import Scene

PAIR = Features("pair")

FLOW_LASTS = 2  # frames for which the flow at an object predicts its motion
LEAST_FLICKER = 0.01  # of log area, for masks that never change
EXTENT_FLOOR = 0.5  # of a squared distance in the object's standard deviations
NEARNESS_FLOOR = 0.5  # typical steps
GROWTH_WEIGHT = 2  # of a change of log area against a log distance, in the rough score of a link
LEAST_NEARNESS = -6  # the rough score of a rival that does not exist


@dataclass(frozen=True, eq=False)
class Pairs(Rows):
    """Pairs of objects in different frames, with the pixels that they share."""

    scene: Scene
    source: np.ndarray
    target: np.ndarray
    overlap: np.ndarray
    motion: Motion

    def __len__(self) -> int:
        return len(self.source)

    def end(self, way: int) -> np.ndarray:
        """The objects that look this way along their link."""
        return self.source if way == AHEAD else self.target

    @cached_property
    def gap(self) -> np.ndarray:
        return (self.scene.frame[self.target] - self.scene.frame[self.source]).astype(np.float32)

    @cached_property
    def move(self) -> np.ndarray:
        """The way from source to target beyond the flow."""
        carried = np.minimum(self.gap, FLOW_LASTS)[:, None] * self.motion.flow.take(self.source, axis=0)
        return self.scene.way(self.source, self.target) - carried

    @cached_property
    def distance(self) -> np.ndarray:
        return norm(self.move)

    @cached_property
    def step(self) -> np.ndarray:
        """The typical distance over this gap, as in a random walk."""
        return self.motion.step[self.source] * np.sqrt(self.gap)

    @cached_property
    def frame(self) -> np.ndarray:
        return self.scene.frame[self.source]

    @cached_property
    def usual(self) -> Usual:
        return Usual.of(self.scene, self.motion)

    @cached_property
    def changes(self) -> Changes:
        return changes(self.scene, self.source, self.target)


@PAIR.add
def gap(pairs: Pairs) -> np.ndarray:
    """The logarithm of the frames from source to target."""
    return np.log(pairs.gap)


@PAIR.add
def distance_in_steps(pairs: Pairs) -> np.ndarray:
    """The logarithm of the distance beyond the flow, in typical steps."""
    return soft_log(pairs.distance / pairs.step, STEP_FLOOR)


@PAIR.add
def distance_in_radii(pairs: Pairs) -> np.ndarray:
    """The logarithm of the distance beyond the flow, over the sum of both radii."""
    radius = pairs.scene.radius
    return soft_log(pairs.distance / (radius[pairs.source] + radius[pairs.target]), RADIUS_FLOOR)


@PAIR.add
def turn_from_last_step(pairs: Pairs) -> np.ndarray:
    """The logarithm of how far the move is from the source's last step, in typical steps."""
    return soft_log(norm(pairs.move - pairs.motion.last_step.take(pairs.source, axis=0)) / pairs.step, STEP_FLOOR)


@PAIR.add
def turn_to_next_step(pairs: Pairs) -> np.ndarray:
    """The logarithm of how far the move is from the target's next step, in typical steps."""
    return soft_log(norm(pairs.move - pairs.motion.next_step.take(pairs.target, axis=0)) / pairs.step, STEP_FLOOR)


@PAIR.add
@shared
def growth(pairs: Pairs) -> np.ndarray:
    """The target's log area less the source's."""
    return pairs.scene.log_area[pairs.target] - pairs.scene.log_area[pairs.source]


@PAIR.add
def growth_in_flickers(pairs: Pairs) -> np.ndarray:
    """The logarithm of 1 plus the change of log area over the typical one."""
    return soft_log(np.abs(growth(pairs)) / (pairs.motion.flicker[pairs.source] + LEAST_FLICKER), floor=1)


@PAIR.add
def stretch_change(pairs: Pairs) -> np.ndarray:
    """The logarithm of the change in elongation and direction."""
    stretch = pairs.scene.shape.stretch
    return soft_log(norm(stretch.take(pairs.target, axis=0) - stretch.take(pairs.source, axis=0)), STRETCH_FLOOR)


@PAIR.add
def brightness_change(pairs: Pairs) -> np.ndarray:
    """The size of the change in brightness."""
    return np.abs(pairs.scene.brightness[pairs.target] - pairs.scene.brightness[pairs.source])


@PAIR.add
def contrast_change(pairs: Pairs) -> np.ndarray:
    """The size of the change in contrast."""
    return np.abs(pairs.scene.contrast[pairs.target] - pairs.scene.contrast[pairs.source])


@PAIR.add
def typical_step(pairs: Pairs) -> np.ndarray:
    """The logarithm of the typical step at the source's time, in typical radii."""
    return soft_log(pairs.motion.step[pairs.source] / pairs.scene.typical_radius[pairs.source])


@PAIR.add_for(ENDS)
def overlap(pairs: Pairs, way: int) -> np.ndarray:
    """The share of this end's pixels that the other end covers."""
    return pairs.overlap.astype(np.float32) / pairs.scene.area[pairs.end(way)]


@PAIR.add_for(ENDS)
def distance_in_extents(pairs: Pairs, way: int) -> np.ndarray:
    """The logarithm of the squared move in this end's standard deviations: less along a rod than across it."""
    precision = pairs.scene.precision.take(pairs.end(way), axis=0)
    return soft_log(np.einsum("ni,nij,nj->n", pairs.move, precision, pairs.move), EXTENT_FLOOR)


@shared
def _nearness(pairs: Pairs) -> np.ndarray:
    """A rough score of a link by distance, change of size and gap."""
    far = soft_log(pairs.distance / pairs.step, NEARNESS_FLOOR)
    return -far - GROWTH_WEIGHT * np.abs(growth(pairs)) - np.log(pairs.gap)


@PAIR.add_for(ENDS)
def nearness_lead(pairs: Pairs, way: int) -> np.ndarray:
    """How much nearer and more alike in size the pair is than this end's best other pair."""
    nearness = _nearness(pairs)
    return nearness - rival(pairs.end(way), nearness, len(pairs.scene), LEAST_NEARNESS)


@shared
def _jaccard(pairs: Pairs) -> np.ndarray:
    common = pairs.overlap.astype(np.float32)
    return common / (pairs.scene.area[pairs.source] + pairs.scene.area[pairs.target] - common)


@PAIR.add_for(ENDS)
def overlap_lead(pairs: Pairs, way: int) -> np.ndarray:
    """The pair's intersection over union, less that of this end's best other pair."""
    jaccard = _jaccard(pairs)
    return jaccard - rival(pairs.end(way), jaccard, len(pairs.scene), 0)


@PAIR.add_for({name: name for name in Changes._fields})
def surprise(pairs: Pairs, name: str) -> np.ndarray:
    """The logarithm of the change in this respect, over the usual one in this movie."""
    return getattr(pairs.changes, name) - getattr(pairs.usual, name)[pairs.frame]


@PAIR.add
def usual_reshaping(pairs: Pairs) -> np.ndarray:
    """The logarithm of the usual change in elongation and direction."""
    return pairs.usual.reshaping[pairs.frame]


@PAIR.add
def usual_flicker(pairs: Pairs) -> np.ndarray:
    """The logarithm of the usual change of log area."""
    return soft_log(pairs.motion.flicker[pairs.source], LEAST_FLICKER)


@PAIR.add
def growth_surprise(pairs: Pairs) -> np.ndarray:
    """The growth beyond the movie's mean, over the usual change of log area, squeezed like a logarithm."""
    beyond = growth(pairs) - pairs.gap * pairs.usual.growth[pairs.frame]
    return np.arcsinh(beyond / (pairs.motion.flicker[pairs.source] + LEAST_FLICKER))


@PAIR.add
def flow_in_steps(pairs: Pairs) -> np.ndarray:
    """The logarithm of the flow's speed, in typical steps. A fast flow is known less well."""
    return soft_log(norm(pairs.motion.flow.take(pairs.source, axis=0)) / pairs.motion.step[pairs.source], STEP_FLOOR)


@PAIR.add
def of_points(pairs: Pairs) -> np.ndarray:
    """1 if the objects only stand for points."""
    return np.full(len(pairs), pairs.scene.objects.grid.of_points)


@PAIR.add_all(OBJECT)
def source(pairs: Pairs, feature: Feature) -> Column:
    """Of the source:"""
    return picked(feature.values(pairs.scene), pairs.source)


@PAIR.add_all(OBJECT)
def target(pairs: Pairs, feature: Feature) -> Column:
    """Of the target:"""
    return picked(feature.values(pairs.scene), pairs.target)
