"""Features of each object in time: its next links both ways, its tracklet, and how that begins and ends."""

import numpy as np

from cellpipe.base.groups import largest, take
from cellpipe.link.graph.features.objects import OBJECT
from cellpipe.link.graph.features.scales import MASS_FLOOR, log_frames, scaled, soft_log
from cellpipe.link.graph.features.table import Features, shared
from cellpipe.link.graph.links import AHEAD, BEHIND, WAYS, Links
from cellpipe.link.graph.network import SURE

TRACKLET = Features("object in time", base=OBJECT, base_rows=lambda links: links.scene)

LONG = 30  # frames; a tracklet of this length is as trustworthy as any
PACE_PRIOR = 2  # typical steps that are counted into the pace of every tracklet


@TRACKLET.add
def size_in_tracklet(links: Links) -> np.ndarray:
    """The log area less the mean over its tracklet."""
    first = links.tracklet_end(BEHIND)
    log_area = links.scene.log_area
    return log_area - np.bincount(first, log_area)[first] / np.bincount(first)[first]


@TRACKLET.add_for(WAYS)
def best_odds(links: Links, way: int) -> np.ndarray:
    """The log-odds of its likeliest link."""
    return scaled(links.side(way).best_odds)


@TRACKLET.add_for(WAYS)
def second_odds(links: Links, way: int) -> np.ndarray:
    """The log-odds of its second likeliest link."""
    return scaled(links.side(way).second_odds)


@TRACKLET.add_for(WAYS)
@shared
def competitor_odds(links: Links, way: int) -> np.ndarray:
    """The log-odds of the likeliest other link to the far end of its likeliest link."""
    return scaled(take(links.side(-way).rival_odds, links.side(way).best_link, -SURE))


@TRACKLET.add_for(WAYS)
@shared
def mass(links: Links, way: int) -> np.ndarray:
    """The logarithm of the area that its links lead to, over its own."""
    return soft_log(links.side(way).mass, MASS_FLOOR)


@TRACKLET.add_for(WAYS)
def movie_ends(links: Links, way: int) -> np.ndarray:
    """1 in the movie's first or last frame."""
    outermost = links.scene.frames - 1 if way == AHEAD else 0
    return links.scene.frame == outermost


@TRACKLET.add_for(WAYS)
def partner_gap(links: Links, way: int) -> np.ndarray:
    """The logarithm of the frames to its partner."""
    frame = links.scene.frame
    return np.log(np.maximum(np.abs(frame[links.side(way).partner] - frame), 1))


def _size_change(links: Links, way: int, steps: int) -> np.ndarray:
    side = links.side(way)
    log_area = links.scene.log_area
    return log_area[side.partner_of(side.partner, steps - 1)] - log_area


@TRACKLET.add_for(WAYS)
def size_change(links: Links, way: int) -> np.ndarray:
    """Its partner's log area less its own."""
    return _size_change(links, way, steps=1)


@TRACKLET.add_for(WAYS)
def size_change_in_two(links: Links, way: int) -> np.ndarray:
    """The log area two partners on, less its own."""
    return _size_change(links, way, steps=2)


@TRACKLET.add_for(WAYS)
def size_change_in_three(links: Links, way: int) -> np.ndarray:
    """The log area three partners on, less its own."""
    return _size_change(links, way, steps=3)


@TRACKLET.add_for(WAYS)
def brightness_change(links: Links, way: int) -> np.ndarray:
    """Its partner's brightness less its own."""
    brightness = links.scene.brightness
    return brightness[links.side(way).partner] - brightness


@TRACKLET.add_for(WAYS)
def hollowness_change(links: Links, way: int) -> np.ndarray:
    """Its partner's hollowness less its own."""
    hollowness = links.scene.shape.hollowness
    return hollowness[links.side(way).partner] - hollowness


@TRACKLET.add_for(WAYS)
@shared
def tracklet_length(links: Links, way: int) -> np.ndarray:
    """The logarithm of the frames to the end of its tracklet."""
    return log_frames(links.tracklet_frames(way), LONG)


@TRACKLET.add_for(WAYS)
def strand_length(links: Links, way: int) -> np.ndarray:
    """The logarithm of the frames to the end of its strand."""
    return log_frames(links.strand_frames(way), LONG)


@TRACKLET.add_for(WAYS)
def end_best_odds(links: Links, way: int) -> np.ndarray:
    """The log-odds of the likeliest link past the end of its tracklet."""
    return best_odds(links, way)[links.tracklet_end(way)]


@TRACKLET.add_for(WAYS)
def end_second_odds(links: Links, way: int) -> np.ndarray:
    """The log-odds of the second likeliest link past the end of its tracklet."""
    return second_odds(links, way)[links.tracklet_end(way)]


@TRACKLET.add_for(WAYS)
def end_competitor_odds(links: Links, way: int) -> np.ndarray:
    """The log-odds of the likeliest other link to the object past the end of its tracklet."""
    return competitor_odds(links, way)[links.tracklet_end(way)]


@TRACKLET.add_for(WAYS)
def end_mass(links: Links, way: int) -> np.ndarray:
    """The logarithm of the area past the end of its tracklet, over the area there."""
    return mass(links, way)[links.tracklet_end(way)]


@TRACKLET.add_for(WAYS)
def next_tracklet_length(links: Links, way: int) -> np.ndarray:
    """The logarithm of the frames that the likeliest tracklet past the end of its own lasts."""
    return tracklet_length(links, way)[links.side(way).partner[links.tracklet_end(way)]]


@TRACKLET.add_for(WAYS)
def shortest_next_tracklet(links: Links, way: int) -> np.ndarray:
    """The logarithm of the frames that the shortest of the likely tracklets past the end of its own lasts."""
    side = links.side(way)
    likely = side.log_odds > 0
    lengths = links.tracklet_frames(way)[side.other[likely]]
    shortest = -largest(side.own[likely], -lengths, len(links.scene), -LONG)
    return np.log1p(shortest)[links.tracklet_end(way)]


@TRACKLET.add_for(WAYS)
def end_with_movie(links: Links, way: int) -> np.ndarray:
    """1 if its tracklet reaches the movie's first or last frame."""
    return movie_ends(links, way)[links.tracklet_end(way)]


@TRACKLET.add_for(WAYS)
def end_border_distance(links: Links, way: int) -> np.ndarray:
    """The border distance at the end of its tracklet."""
    return OBJECT["border_distance"].values(links.scene)[links.tracklet_end(way)]


@TRACKLET.add
@shared
def pace(links: Links) -> np.ndarray:
    """The mean logarithm of the steps along its tracklet, in typical steps: some cells rest while others run."""
    motion = links.motion
    first = links.tracklet_end(BEHIND)
    tracklet = first[motion.source]
    steps = np.bincount(tracklet, minlength=len(first))
    return (np.bincount(tracklet, motion.stride, len(first)) / (steps + PACE_PRIOR))[first]


@TRACKLET.add_for(WAYS)
def place_taken(links: Links, way: int) -> np.ndarray:
    """1 if it has no sure link, yet a mask lies where the flow carries it. A missed cell leaves its place empty."""
    scene = links.scene
    loose = np.flatnonzero(links.tracklet_frames(way) == 0)
    taken = np.zeros(len(scene), np.float32)
    taken[loose] = scene.is_taken(scene.frame[loose] + way, scene.place[loose] + way * links.motion.flow[loose])
    return taken
