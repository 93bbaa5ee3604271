"""Where to look for an object's predecessor and successor."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cellpipe.base.groups import distinct, find, largest, rival, take
from cellpipe.base.neighbours import Finder, norm
from cellpipe.link.graph.features.pairs import FLOW_LASTS, GROWTH_WEIGHT
from cellpipe.link.graph.links import AHEAD, BEHIND, Links
from cellpipe.link.graph.motion import Motion
from cellpipe.link.graph.network import SURE
from cellpipe.link.graph.scene import Scene
from cellpipe.link.graph.settings import DELTA_T, Settings
from cellpipe.link.stage import Overlaps
from cellpipe.model.runs import overlaps, shifted

GOOD_OVERLAP = 0.6  # intersection over union; an object that has it needs no other first candidate
FIRST_NEIGHBOURS = 4  # first candidates for one that lacks it
CLEAR_LEAD = 1.2  # a first link is clear if its rivals are this many times as costly
NO_RIVAL = 20  # the rough cost of a rival that does not exist, in radii

REGION_RADII = 3  # the default search region reaches this many sums of both radii,
REGION_STEPS = 8  # and this many typical steps further

LOOSE_ODDS = 2.5  # an object whose best link has lower log-odds (92 %) is a loose end,
LOOSE_MASS = 0.72  # and so is one whose links lead to less of its area, like a mother with one daughter found
LOST_ODDS = 1.0  # a loose end whose best link has lower log-odds (73 %) is lost
WIDE_SEARCH_GAP = 2  # frames; over longer gaps only lost objects are sought, and only among loose ends
LOOSE_NEIGHBOURS = 3  # candidates among the loose ends of the next frame
GAP_NEIGHBOURS = 2  # and among those of each later frame
WIDE_NEIGHBOURS = 6  # candidates of a lost object among all objects, divided by the gap

MAY_OVERLAP = 0.8  # of the sum of two objects' reaches; further apart they share too few pixels to count them


def first_links(scene: Scene, ahead: Overlaps) -> Links:
    """Links to the next frame: by overlap, by the segmenter's prediction and, lacking a good overlap, by nearness."""
    size = len(scene)
    source, target, shared = ahead
    overlapping = source * size + target
    jaccard = shared / (scene.area[source] + scene.area[target] - shared)
    keys = [overlapping, _predicted_keys(scene)]
    for end, way in ((source, AHEAD), (target, BEHIND)):
        unsure = np.flatnonzero(largest(end, jaccard, size, 0) < GOOD_OVERLAP)
        expected = scene.place[unsure] + way * scene.current[unsure]
        near, _ = scene.finder.nearest(expected, scene.frame[unsure] + way, FIRST_NEIGHBOURS)
        keys.append(_keys(unsure, near, way, size))
    key = distinct(np.concatenate(keys))
    overlap = take(shared, find(overlapping, key), 0)
    return Links(scene, key // size, key % size, overlap, np.zeros(len(key)))


def first_motion(links: Links) -> Motion:
    """The motion along the first links that are clear: predicted by the segmenter, or far ahead of their rivals."""
    scene = links.scene
    size = len(scene)
    if len(scene.predicted.source):
        undivided = np.bincount(scene.predicted.source, minlength=size)[links.source] == 1
        clear = np.isin(links.key, _predicted_keys(scene)) & undivided
    else:
        beyond_current = scene.way(links.source, links.target) - scene.current.take(links.source, axis=0)
        distance = norm(beyond_current) / scene.radius[links.source]
        cost = distance + GROWTH_WEIGHT * np.abs(scene.log_area[links.target] - scene.log_area[links.source])
        rival_out = -rival(links.source, -cost, size, -NO_RIVAL)
        rival_in = -rival(links.target, -cost, size, -NO_RIVAL)
        clear = np.minimum(rival_out, rival_in) > CLEAR_LEAD * cost
    return Motion.of(scene, links.source[clear], links.target[clear])


def within_region(links: Links, motion: Motion, settings: Settings) -> Links:
    """Without the links that leave the search region and have no overlap."""
    scene = links.scene
    source = links.source
    if settings.roi is None:
        radii = np.maximum(scene.radius[source] + scene.radius[links.target], scene.typical_radius[source])
        reach = REGION_RADII * radii + REGION_STEPS * motion.step[source] * np.sqrt(links.gap)
    else:
        reach = settings.roi * scene.typical_radius[source] + scene.radius[links.target]
    beyond_flow = scene.way(source, links.target) - links.gap[:, None] * motion.flow[source]
    return links.select((norm(beyond_flow) <= reach) | (links.overlap > 0))


class Search(NamedTuple):
    """For each of the objects `seekers`, find so many `neighbours` among the objects `among`, which `finder` holds."""

    seekers: np.ndarray
    among: np.ndarray
    finder: Finder
    neighbours: int


def with_loose_ends(links: Links, settings: Settings) -> Links:
    """Add links for the objects that are not yet well accounted for. The new links have the lowest log-odds."""
    scene = links.scene
    size = len(scene)
    longest_gap = min(settings.delta_t or DELTA_T, scene.frames - 1)
    loose = {way: _loose_ends(links, way) for way in (AHEAD, BEHIND)}
    keys = [np.zeros(0, int)]
    for way in (AHEAD, BEHIND):
        lost = loose[way][links.side(way).best_odds[loose[way]] < LOST_ODDS]
        counterparts = loose[-way]
        finder = Finder(scene.place[counterparts], scene.frame[counterparts])
        for gap in range(1, longest_gap + 1):
            neighbours = LOOSE_NEIGHBOURS if gap == 1 else GAP_NEIGHBOURS
            if gap <= WIDE_SEARCH_GAP:
                searches = [
                    Search(loose[way], counterparts, finder, neighbours),
                    Search(lost, np.arange(size), scene.finder, WIDE_NEIGHBOURS // gap),
                ]
            else:
                searches = [Search(lost, counterparts, finder, neighbours)]
            keys += [_found(links, search, way, gap) for search in searches]

    key = distinct(np.concatenate(keys))
    key = key[find(links.key, key) < 0]
    new = Links(scene, key // size, key % size, np.zeros(len(key), int), np.full(len(key), -SURE, np.float32))
    new = within_region(new, links.motion, settings)
    return links.joined(replace(new, overlap=shared_pixels(scene, new.source, new.target)))


def shared_pixels(scene: Scene, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The overlap of pairs of objects in any two frames, with the view's jumps and the current taken out."""
    objects = scene.objects
    shared = np.zeros(len(source), int)
    frames = scene.frame[target] - scene.frame[source]
    carried = frames[:, None] * scene.current[source]
    distance = norm(scene.way(source, target) - carried)
    near = np.flatnonzero(distance < MAY_OVERLAP * (scene.reach[source] + scene.reach[target]))

    # A source is moved once to each frame, however many targets it has there.
    _, first, move = np.unique(source[near] * scene.frames + frames[near], return_index=True, return_inverse=True)
    pair = near[first]
    jump = scene.view_offset[scene.frame[target[pair]]] - scene.view_offset[scene.frame[source[pair]]]
    offset = np.column_stack([frames[pair], np.rint((jump + carried[pair]) / objects.grid.scale).astype(int)])
    moved, met, pixels = overlaps(shifted(objects.runs_of(source[pair]), offset, objects.grid), objects.runs)
    shared[near] = take(pixels, find(moved * len(scene) + met, move * len(scene) + target[near]), 0)
    return shared


def _loose_ends(links: Links, way: int) -> np.ndarray:
    side = links.side(way)
    return np.flatnonzero((side.best_odds < LOOSE_ODDS) | (side.mass < LOOSE_MASS))


def _found(links: Links, search: Search, way: int, gap: int) -> np.ndarray:
    """The keys of the links that a search finds, around where the flow carries each seeker in `gap` frames."""
    scene = links.scene
    seekers = search.seekers
    expected = scene.place[seekers] + way * min(gap, FLOW_LASTS) * links.motion.flow[seekers]
    near, _ = search.finder.nearest(expected, scene.frame[seekers] + way * gap, search.neighbours)
    return _keys(seekers, take(search.among, near), way, len(scene))


def _keys(ids: np.ndarray, near: np.ndarray, way: int, size: int) -> np.ndarray:
    """The keys of the links between each object and its row of `near`, where -1 is none."""
    keys = ids[:, None] * size + near if way == AHEAD else near * size + ids[:, None]
    return keys[near >= 0]


def _predicted_keys(scene: Scene) -> np.ndarray:
    return scene.predicted.source * len(scene) + scene.predicted.target
