"""Find the possible links and weigh them, first alone and then in context (the dissertation's tracklet step)."""

from dataclasses import replace

import numpy as np

from cellpipe.link.graph import search
from cellpipe.link.graph.constraints import Constraints
from cellpipe.link.graph.current import find_current
from cellpipe.link.graph.features.links import LinksInContext
from cellpipe.link.graph.features.pairs import Pairs
from cellpipe.link.graph.links import Links
from cellpipe.link.graph.network import SURE
from cellpipe.link.graph.scene import CURRENT, Scene
from cellpipe.link.graph.state import State
from cellpipe.link.stage import Overlaps, Stage, overlaps_ahead

UNLIKELY = -6.0  # links with lower log-odds (0.25 %) are dropped


def propose_links(state: State) -> State:
    """Find the jumps of the microscope's stage, any current, and the likely links."""
    scene, ahead = _steadied(state)
    links = search.first_links(scene, ahead)
    motion = search.first_motion(links)
    links = search.within_region(links, motion, state.settings)

    pairs = Pairs(scene, links.source, links.target, links.overlap, motion)
    links = _likely(links, state.costs.log_odds("candidates/pair", pairs)[:, 0], state.constraints)
    del pairs  # and its features
    links = extended(state, links, "candidates/link")
    links = _weighed_again(state, links, links, "candidates/link again")
    return replace(state, objects=scene.objects, view_offset=scene.view_offset, candidates=links)


def _steadied(state: State) -> tuple[Scene, Overlaps]:
    """The scene with the motion that all cells share, and what overlaps in successive frames once that is taken out."""
    objects = state.objects
    microscope = Stage.of(objects)
    scene = Scene(objects, microscope.offset, state.statistics)
    if not state.costs.rules.seeks_current or len(scene.predicted.source):
        return scene, microscope.ahead
    jumps = np.diff(microscope.offset, axis=0, append=microscope.offset[-1:])
    current = find_current(Scene(objects, np.zeros_like(jumps)) if jumps.any() else scene, jumps)
    if not current.any():
        return scene, microscope.ahead
    jumps[objects.frame[current.any(axis=1)]] = 0
    scene = Scene(objects.with_columns(**{CURRENT: current}), np.cumsum(jumps, axis=0) - jumps, state.statistics)
    return scene, overlaps_ahead(objects, jumps[objects.frame] + current)


def extended(state: State, links: Links, network: str) -> Links:
    """The likely links, with new ones for the objects that these leave unexplained, such as freshly repaired ones."""
    return _weighed_again(state, search.with_loose_ends(links, state.settings), links, network)


def _weighed_again(state: State, links: Links, weighed: Links, network: str) -> Links:
    log_odds = links.log_odds.copy()
    log_odds[links.doubtful] = state.costs.log_odds(network, LinksInContext(links, links.doubtful, weighed))[:, 0]
    return _likely(links, log_odds, state.constraints)


def _likely(links: Links, log_odds: np.ndarray, constraints: Constraints) -> Links:
    """The links that these log-odds and the constraints leave possible. Fixed links are among them, and sure."""
    links = replace(links, log_odds=log_odds).select(log_odds > UNLIKELY)
    if not constraints:
        return links
    scene = links.scene
    allowed = constraints.allows(links.source, links.target, len(scene))
    is_open = constraints.fixed_parent(len(scene))[links.target] < 0
    source, target = constraints.fixed.T
    overlap = search.shared_pixels(scene, source, target)
    fixed = Links(scene, source, target, overlap, np.full(len(source), SURE, np.float32))
    return links.select(allowed & is_open).joined(fixed)
