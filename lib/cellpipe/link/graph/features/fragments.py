"""Features of two touching objects that may be parts of one cell."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cellpipe.base.neighbours import norm
from cellpipe.link.graph.features.frames import FRAME
from cellpipe.link.graph.features.scales import (
    MASS_FLOOR,
    SEPARATION_FLOOR,
    STEP_FLOOR,
    STRETCH_FLOOR,
    TINY_DISTANCE,
    log_frames,
    scaled,
    soft_log,
)
from cellpipe.link.graph.features.table import Column, Feature, Features, Rows, picked
from cellpipe.link.graph.features.tracklets import TRACKLET
from cellpipe.link.graph.links import WAYS, Links
from cellpipe.link.graph.scene import Scene, Shape

FRAGMENT = Features("pair of fragments")

CONTACT_FLOOR = 0.1  # in cross sections of the smaller object
LONG_APART = 10  # frames


@dataclass(frozen=True, eq=False)
class Touching(Rows):
    """Pairs of objects in one frame. `contact` is the area of their faces that meet, and that lie one pixel apart."""

    links: Links
    larger: np.ndarray
    smaller: np.ndarray
    contact: np.ndarray

    def __len__(self) -> int:
        return len(self.larger)

    @property
    def scene(self) -> Scene:
        return self.links.scene

    @cached_property
    def distance(self) -> np.ndarray:
        return norm(self.scene.way(self.smaller, self.larger))

    @cached_property
    def log_area(self) -> np.ndarray:
        """Of both together."""
        return np.log(self.scene.area[self.larger] + self.scene.area[self.smaller])

    @cached_property
    def _union(self) -> tuple[np.ndarray, Shape]:
        return self.scene.union(self.larger, self.smaller)

    @property
    def centre(self) -> np.ndarray:
        return self._union[0]

    @property
    def shape(self) -> Shape:
        return self._union[1]

    def partner(self, way: int, steps: int = 1) -> np.ndarray:
        """What the larger object was or becomes."""
        return self.links.side(way).partner_of(self.larger, steps)


@FRAGMENT.add_for({"direct": 0, "near": 1})
def contact(pairs: Touching, pixels_between: int) -> np.ndarray:
    """The logarithm of the area of contact, over the smaller object's cross section."""
    cross_section = (2 * pairs.scene.radius[pairs.smaller]) ** (pairs.scene.objects.grid.ndim - 1)
    return soft_log(pairs.contact[:, pixels_between] / cross_section, CONTACT_FLOOR)


@FRAGMENT.add
def distance_in_radii(pairs: Touching) -> np.ndarray:
    """The logarithm of the distance between their centres, over the sum of their radii."""
    radius = pairs.scene.radius
    return soft_log(pairs.distance / (radius[pairs.larger] + radius[pairs.smaller]))


@FRAGMENT.add
def union_size(pairs: Touching) -> np.ndarray:
    """The log area of both, less that of the larger."""
    return pairs.log_area - pairs.scene.log_area[pairs.larger]


@FRAGMENT.add
def union_elongation(pairs: Touching) -> np.ndarray:
    """The elongation of both together."""
    return norm(pairs.shape.stretch)


@FRAGMENT.add
def union_hollowness(pairs: Touching) -> np.ndarray:
    """The hollowness of both together."""
    return pairs.shape.hollowness


@FRAGMENT.add
def brightness_difference(pairs: Touching) -> np.ndarray:
    """How much they differ in brightness."""
    return np.abs(pairs.scene.brightness[pairs.larger] - pairs.scene.brightness[pairs.smaller])


@FRAGMENT.add
def contrast_difference(pairs: Touching) -> np.ndarray:
    """How much they differ in contrast."""
    return np.abs(pairs.scene.contrast[pairs.larger] - pairs.scene.contrast[pairs.smaller])


@FRAGMENT.add_for(WAYS)
def time_as_two(pairs: Touching, way: int) -> np.ndarray:
    """The logarithm of the frames that both strands last."""
    frames = pairs.links.strand_frames(way)
    return log_frames(np.minimum(frames[pairs.larger], frames[pairs.smaller]), LONG_APART)


@FRAGMENT.add_for(WAYS)
def common_partner(pairs: Touching, way: int) -> np.ndarray:
    """The log-odds that both link to one object."""
    return scaled(pairs.links.side(way).common_partner_odds(pairs.larger, pairs.smaller))


@FRAGMENT.add_for(WAYS)
def end_common_partner(pairs: Touching, way: int) -> np.ndarray:
    """The log-odds that the ends of both tracklets link to one object."""
    end = pairs.links.tracklet_end(way)
    return scaled(pairs.links.side(way).common_partner_odds(end[pairs.larger], end[pairs.smaller]))


@FRAGMENT.add_for(WAYS)
def size_change(pairs: Touching, way: int) -> np.ndarray:
    """The log area of the larger one's partner, less that of both."""
    return pairs.scene.log_area[pairs.partner(way)] - pairs.log_area


@FRAGMENT.add_for(WAYS)
def size_change_in_two(pairs: Touching, way: int) -> np.ndarray:
    """The log area two partners on from the larger one, less that of both."""
    return pairs.scene.log_area[pairs.partner(way, steps=2)] - pairs.log_area


@FRAGMENT.add_for(WAYS)
def partner_mass(pairs: Touching, way: int) -> np.ndarray:
    """The logarithm of the area that the partner's links lead back to, over its own."""
    return soft_log(pairs.links.side(-way).mass[pairs.partner(way)], MASS_FLOOR)


@FRAGMENT.add_for(WAYS)
def partner_distance(pairs: Touching, way: int) -> np.ndarray:
    """The logarithm of the distance from the centre of both to the partner, in typical steps."""
    distance = norm(pairs.scene.place[pairs.partner(way)] - pairs.centre)
    return soft_log(distance / pairs.links.motion.step[pairs.larger], STEP_FLOOR)


@FRAGMENT.add_for(WAYS)
def stretch_change(pairs: Touching, way: int) -> np.ndarray:
    """The logarithm of how much the partner differs from both together in elongation and direction."""
    return soft_log(norm(pairs.scene.shape.stretch[pairs.partner(way)] - pairs.shape.stretch), STRETCH_FLOOR)


@FRAGMENT.add_for(WAYS)
def hollowness_change(pairs: Touching, way: int) -> np.ndarray:
    """The partner's hollowness less that of both together."""
    return pairs.scene.shape.hollowness[pairs.partner(way)] - pairs.shape.hollowness


def _separation(pairs: Touching, way: int, steps: int) -> np.ndarray:
    smaller_partner = pairs.links.side(way).partner_of(pairs.smaller, steps)
    distance = norm(pairs.scene.way(smaller_partner, pairs.partner(way, steps)))
    return soft_log(distance / (pairs.distance + TINY_DISTANCE), SEPARATION_FLOOR)


@FRAGMENT.add_for(WAYS)
def separation(pairs: Touching, way: int) -> np.ndarray:
    """The logarithm of the distance between their partners, over their own."""
    return _separation(pairs, way, steps=1)


@FRAGMENT.add_for(WAYS)
def separation_in_two(pairs: Touching, way: int) -> np.ndarray:
    """The logarithm of their distance two partners on, over their own."""
    return _separation(pairs, way, steps=2)


@FRAGMENT.add_all(FRAME)
def frame(pairs: Touching, feature: Feature) -> Column:
    """Around their frame:"""
    return picked(feature.values(pairs.links), pairs.scene.frame[pairs.larger])


@FRAGMENT.add_all(TRACKLET)
def larger(pairs: Touching, feature: Feature) -> Column:
    """Of the larger object:"""
    return picked(feature.values(pairs.links), pairs.larger)


@FRAGMENT.add_all(TRACKLET)
def smaller(pairs: Touching, feature: Feature) -> Column:
    """Of the smaller object:"""
    return picked(feature.values(pairs.links), pairs.smaller)
