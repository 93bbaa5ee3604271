"""Features of a link in context: its rivals, and what its ends did before and do after.

For a feature of one end, "this end" is the source or the target and "the far end" is the other one. "Outward" is away
from the link: the source's past, or the target's future.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cellpipe.base.groups import best, rival
from cellpipe.base.neighbours import norm
from cellpipe.link.graph.features.cycle import AGE
from cellpipe.link.graph.features.frames import FRAME
from cellpipe.link.graph.features.neighbourhood import Arrangement, arrangement, carried_overlap
from cellpipe.link.graph.features.pairs import PAIR, Pairs
from cellpipe.link.graph.features.scales import MASS_FLOOR, STEP_FLOOR, log_frames, scaled, soft_log
from cellpipe.link.graph.features.table import Column, Feature, Features, Rows, picked, shared
from cellpipe.link.graph.features.tracklets import TRACKLET
from cellpipe.link.graph.links import AHEAD, BEHIND, ENDS, Links
from cellpipe.link.graph.network import chance
from cellpipe.link.graph.scene import Scene

LINK = Features("link", base=PAIR, base_rows=lambda context: context.pairs)

LONG_STRAND = 6  # frames; enough to tell a cell from a passing error
LONG_TRACKLET = 10  # frames
LEAST_RIVALRY = 0.02  # added to the summed chance of an object's other links, so that no rival gives 0
SISTER_SLACK = 0.3  # radii, added to the distance between two sisters, which may be 0
SISTER_FLOOR = 0.1  # of the mismatch of two sisters in place or in log area
TURN_FLOOR = 0.1  # of 1 less a cosine
NO_SISTER = 1.0  # the value of those mismatches for a link without a rival: more than sisters ever have


@dataclass(frozen=True, eq=False)
class LinksInContext(Rows):
    """Some `rows` of the candidate `links`, in the light of the `weighed` links, which lack the newest candidates."""

    links: Links
    rows: np.ndarray
    weighed: Links

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def scene(self) -> Scene:
        return self.links.scene

    @cached_property
    def pairs(self) -> Pairs:
        some = self.links.select(self.rows)
        return Pairs(self.scene, some.source, some.target, some.overlap, self.weighed.motion)

    def end(self, way: int) -> np.ndarray:
        """The objects that look this way along their link."""
        return self.pairs.end(way)

    @shared
    def outward(self, way: int) -> np.ndarray:
        """This end's partner on the side away from the link."""
        return self.weighed.side(-way).partner[self.end(way)]


@LINK.add
def odds(context: LinksInContext) -> np.ndarray:
    """The link's log-odds so far."""
    return scaled(context.links.log_odds[context.rows])


@LINK.add_for(ENDS)
def strand_before(context: LinksInContext, way: int) -> np.ndarray:
    """The logarithm of the frames that this end's strand has lasted."""
    return log_frames(context.weighed.strand_frames(BEHIND)[context.end(way)], LONG_STRAND)


@LINK.add_for(ENDS)
def strand_after(context: LinksInContext, way: int) -> np.ndarray:
    """The logarithm of the frames that this end's strand will last."""
    return log_frames(context.weighed.strand_frames(AHEAD)[context.end(way)], LONG_STRAND)


@LINK.add_for(ENDS)
def rival_odds(context: LinksInContext, way: int) -> np.ndarray:
    """The log-odds of this end's likeliest other link."""
    return scaled(context.links.side(way).rival_odds[context.rows])


@LINK.add_for(ENDS)
def rivals_alternatives(context: LinksInContext, way: int) -> np.ndarray:
    """How well the far ends of this end's other links could do without it, in mean log-odds."""
    side = context.links.side(way)
    weight = chance(side.log_odds)
    weighted = weight * context.links.side(-way).rival_odds
    end = context.end(way)
    others_sum = np.bincount(side.own, weighted, len(context.scene))[end] - weighted[context.rows]
    others_weight = np.bincount(side.own, weight, len(context.scene))[end] - weight[context.rows]
    return scaled(others_sum / (others_weight + LEAST_RIVALRY))


@shared
def _other_mass(context: LinksInContext, way: int) -> np.ndarray:
    side = context.links.side(way)
    return np.maximum(side.mass[context.end(way)] - side.share[context.rows], 0)


@LINK.add_for(ENDS)
def mass_without(context: LinksInContext, way: int) -> np.ndarray:
    """The logarithm of the area that this end's other links lead to, over its own."""
    return soft_log(_other_mass(context, way), MASS_FLOOR)


@LINK.add_for(ENDS)
def mass_with(context: LinksInContext, way: int) -> np.ndarray:
    """The logarithm of the area that this end's links lead to if this one is right, over its own."""
    area = context.scene.area
    return soft_log(_other_mass(context, way) + area[context.end(-way)] / area[context.end(way)])


@LINK.add_for(ENDS)
def outward_best_odds(context: LinksInContext, way: int) -> np.ndarray:
    """The log-odds of this end's likeliest outward link."""
    return scaled(context.weighed.side(-way).best_odds[context.end(way)])


@LINK.add_for(ENDS)
def outward_second_odds(context: LinksInContext, way: int) -> np.ndarray:
    """The log-odds of this end's second likeliest outward link."""
    return scaled(context.weighed.side(-way).second_odds[context.end(way)])


@LINK.add_for(ENDS)
def outward_mass(context: LinksInContext, way: int) -> np.ndarray:
    """The logarithm of the area that this end's outward links lead to, over its own."""
    return soft_log(context.weighed.side(-way).mass[context.end(way)], MASS_FLOOR)


@LINK.add_for(ENDS)
def outward_tracklet(context: LinksInContext, way: int) -> np.ndarray:
    """The logarithm of the frames that this end's tracklet lasts outward."""
    return log_frames(context.weighed.tracklet_frames(-way)[context.end(way)], LONG_TRACKLET)


@LINK.add_for(ENDS)
def size_change_past(context: LinksInContext, way: int) -> np.ndarray:
    """The far end's log area less that of this end's outward partner: about 0 if only this end's mask is wrong."""
    log_area = context.scene.log_area
    return log_area[context.end(-way)] - log_area[context.outward(way)]


@LINK.add_for(ENDS)
def outward_size_change(context: LinksInContext, way: int) -> np.ndarray:
    """This end's log area less that two partners outward."""
    log_area = context.scene.log_area
    return log_area[context.end(way)] - log_area[context.weighed.side(-way).partner[context.outward(way)]]


@LINK.add_for(ENDS)
def distance_past(context: LinksInContext, way: int) -> np.ndarray:
    """The logarithm of the distance from this end's outward partner to the far end, in typical steps."""
    scene = context.scene
    far_end = context.end(-way)
    outward = context.outward(way)
    frames = np.abs(scene.frame[far_end] - scene.frame[outward])
    step = context.weighed.motion.step[context.end(way)] * np.sqrt(frames)
    return soft_log(norm(scene.way(outward, far_end)) / step, STEP_FLOOR)


@LINK.add_for(ENDS)
def has_sooner_partner(context: LinksInContext, way: int) -> np.ndarray:
    """1 if this end has no partner, or one in a frame that the link skips."""
    frame = context.scene.frame
    end = context.end(way)
    return np.abs(frame[context.links.side(way).partner[end]] - frame[end]) < context.pairs.gap


@shared
def _sister(context: LinksInContext, way: int) -> np.ndarray:
    """The far end of this end's likeliest other link; the link's own far end if there is none."""
    side = context.links.side(way)
    end = context.end(way)
    is_best = side.best_link[end] == context.rows
    runner_up = best(end, np.where(is_best, -np.inf, side.log_odds[context.rows]), len(context.scene))
    return np.where(is_best, context.end(-way)[runner_up[end]], side.other[side.best_link[end]])


@LINK.add_for(ENDS)
def sister_imbalance(context: LinksInContext, way: int) -> np.ndarray:
    """The logarithm of how far this end lies from the middle of the far end and its likeliest rival."""
    scene = context.scene
    end = context.end(way)
    far_end = context.end(-way)
    sister = _sister(context, way)
    off_middle = norm((scene.place[far_end] + scene.place[sister]) / 2 - scene.place[end])
    apart = norm(scene.way(sister, far_end)) + SISTER_SLACK * scene.radius[end]
    return np.where(sister == far_end, NO_SISTER, soft_log(off_middle / apart, SISTER_FLOOR))


@LINK.add_for(ENDS)
def sister_size_difference(context: LinksInContext, way: int) -> np.ndarray:
    """The logarithm of how much the far end and its likeliest rival differ in log area."""
    far_end = context.end(-way)
    sister = _sister(context, way)
    difference = np.abs(context.scene.log_area[far_end] - context.scene.log_area[sister])
    return np.where(sister == far_end, NO_SISTER, soft_log(difference, SISTER_FLOOR))


@shared
def _arrangement(context: LinksInContext, way: int) -> Arrangement:
    return arrangement(context.weighed, context.end(way), context.end(-way), way)


def _in_steps(context: LinksInContext, length: np.ndarray) -> np.ndarray:
    return soft_log(length / context.weighed.motion.step[context.pairs.source], STEP_FLOOR)


@LINK.add_for(ENDS)
def neighbours_known(context: LinksInContext, way: int) -> np.ndarray:
    """How sure the links of this end's neighbours are, from 0 to 1."""
    return _arrangement(context, way).known


@LINK.add_for(ENDS)
def neighbours_kept(context: LinksInContext, way: int) -> np.ndarray:
    """The share of this end's neighbours that become neighbours of the far end."""
    return _arrangement(context, way).kept


@LINK.add_for(ENDS)
def neighbours_same_side(context: LinksInContext, way: int) -> np.ndarray:
    """The logarithm of how much the directions to this end's neighbours turn along the link."""
    return soft_log(1 - _arrangement(context, way).same_side, TURN_FLOOR)


@LINK.add_for(ENDS)
def neighbours_mean_miss(context: LinksInContext, way: int) -> np.ndarray:
    """The logarithm of how far the step is from the mean step of this end's neighbours, in typical steps."""
    return _in_steps(context, _arrangement(context, way).mean_miss)


@LINK.add_for(ENDS)
def neighbours_least_miss(context: LinksInContext, way: int) -> np.ndarray:
    """The logarithm of how far the step is from the most similar one of this end's neighbours, in typical steps."""
    return _in_steps(context, _arrangement(context, way).least_miss)


@LINK.add_for(ENDS)
def neighbours_spread(context: LinksInContext, way: int) -> np.ndarray:
    """The logarithm of how much the steps of this end's neighbours differ, in typical steps."""
    return _in_steps(context, _arrangement(context, way).spread)


@shared
def _carried_overlap(context: LinksInContext) -> np.ndarray:
    pairs = context.pairs
    return carried_overlap(context.weighed, pairs.source, pairs.target, pairs.overlap)


@LINK.add_for(ENDS)
@shared
def carried_share(context: LinksInContext, way: int) -> np.ndarray:
    """The share of this end's pixels that the other end covers, once the flow has carried the source."""
    return _carried_overlap(context) / context.scene.area[context.end(way)]


@LINK.add_for(ENDS)
def carried_lead(context: LinksInContext, way: int) -> np.ndarray:
    """That share, less the one of this end's best other link."""
    share = carried_share(context, way)
    return share - rival(context.end(way), share, len(context.scene), 0)


@LINK.add_for(ENDS)
def pace(context: LinksInContext, way: int) -> np.ndarray:
    """The mean logarithm of the steps along this end's tracklet, in typical steps."""
    return TRACKLET["pace"].values(context.weighed)[context.end(way)]


@LINK.add
def gap_taken(context: LinksInContext) -> np.ndarray:
    """1 if the link skips a frame in which a mask lies in its way."""
    scene = context.scene
    pairs = context.pairs
    skips = np.flatnonzero(pairs.gap > 1)
    source = pairs.source[skips]
    frames_on = pairs.gap[skips] // 2
    place = scene.place[source] + (frames_on / pairs.gap[skips])[:, None] * scene.way(source, pairs.target[skips])
    taken = np.zeros(len(context), np.float32)
    taken[skips] = scene.is_taken(scene.frame[source] + frames_on.astype(int), place)
    return taken


@LINK.add_all(AGE)
def source(context: LinksInContext, feature: Feature) -> Column:
    """Of the source:"""
    return picked(feature.values(context.weighed), context.pairs.source)


@LINK.add_all(FRAME)
def frame(context: LinksInContext, feature: Feature) -> Column:
    """Around the source's frame:"""
    return picked(feature.values(context.weighed), _source_frame(context))


@shared
def _source_frame(context: LinksInContext) -> np.ndarray:
    return context.scene.frame[context.pairs.source]
