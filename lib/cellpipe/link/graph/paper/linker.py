"""Tracklets, matching and untangling, one after the other."""

from dataclasses import replace

import numpy as np

from cellpipe.base.groups import distinct, heads, pairs
from cellpipe.base.neighbours import norm
from cellpipe.link.graph.matching import Events, choose, links_of, parents
from cellpipe.link.graph.paper.costs import border_costs, events
from cellpipe.link.graph.paper.tracklets import default_region, follow
from cellpipe.link.graph.paper.untangle import untangle
from cellpipe.link.graph.state import State
from cellpipe.link.stage import Stage
from cellpipe.masks.edit import merge
from cellpipe.masks.split import links_between_pieces, split_clumps
from cellpipe.model import Objects
from cellpipe.model.lineage import CORRECTED

ROI = 2  # cell sizes: the dissertation's side of the search region
DELTA_T = 3  # frames: the dissertation's longest link
UNLINKED_COST = 4  # longest links; so dear that one more link always pays, however the others must change for it


def link_by_position(state: State) -> State:
    """The dissertation's whole method as one stage, up to the filling of gaps."""
    objects = state.objects
    settings = state.settings
    view_offset = Stage.of(objects).offset
    region = default_region(objects, settings.roi or ROI)
    jumps = np.diff(view_offset, axis=0)
    candidates = follow(objects, region, jumps, settings.delta_t or DELTA_T, state.image, state.workers)

    unlinked = border_costs(objects, alpha=region.max() / 2)
    possible = events(objects, candidates, view_offset, settings.divisions)
    if state.constraints:
        possible = [kind.rows(_allowed(kind, state)) for kind in possible]
    chosen, _ = choose(possible, unlinked, unlinked, objects.frame, state.solver)
    source, target = links_of(chosen)

    if settings.untangle and not state.constraints:  # masks under constraints were untangled for the person to see
        daughters = 2 if settings.divisions else 1
        track, cells, stays = untangle(objects.frame, source, target, state.solver, daughters)
        objects, cells, source, target = _merged(objects, track, cells, source[stays], target[stays])
        objects, whole = split_clumps(objects, cells, source, target)
        source, target = links_between_pieces(whole, source, target)
    state = replace(state, objects=objects, view_offset=view_offset)
    parent = _nearest_parents(state, source, target)
    fixed = state.constraints.fixed_parent(len(objects)) >= 0
    return replace(state, parent=parent, link_columns={CORRECTED: fixed} if fixed.any() else {})


def _allowed(events: Events, state: State) -> np.ndarray:
    """Mark the events with no link that the constraints rule out."""
    source, target = np.broadcast_arrays(events.sources, events.targets)
    return np.asarray(state.constraints.allows(source, target, len(state.objects)).all(axis=1))


def _merged(
    objects: Objects, track: np.ndarray, cells: np.ndarray, source: np.ndarray, target: np.ndarray
) -> tuple[Objects, np.ndarray, np.ndarray, np.ndarray]:
    """Unite each track's objects frame by frame. Returns those, their cells, and the links between them."""
    _, group = np.unique(track * objects.grid.frames + objects.frame, return_inverse=True)
    merged, went = merge(objects, group)
    size = len(merged)
    merged_track = np.zeros(size, int)
    merged_track[went] = track
    merged_cells = np.zeros(size, int)
    merged_cells[went] = cells

    # Within a track, each object follows the one before it.
    order = np.argsort(merged_track, kind="stable")
    begins = heads(merged_track[order])
    inner_source = np.roll(order, 1)[~begins]
    inner_target = order[~begins]

    # Between tracks, a link leads from the last object of one to the first of the other.
    first = np.zeros(track.max() + 1, int)
    first[merged_track[order[begins]]] = order[begins]
    last = np.zeros(track.max() + 1, int)
    last[merged_track[order]] = order
    between = track[source] != track[target]
    key = distinct(last[track[source[between]]] * size + first[track[target[between]]])

    source = np.append(inner_source, key // size)
    target = np.append(inner_target, key % size)
    forward = merged.frame[source] < merged.frame[target]
    return merged, merged_cells, source[forward], target[forward]


def _nearest_parents(state: State, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Keep as many of the links as a lineage can hold, and of those the shortest. Fixed links are added."""
    objects = state.objects
    if state.constraints:
        source, target = np.unique(np.vstack([np.column_stack([source, target]), state.constraints.fixed]), axis=0).T
    place = objects.position - state.view_offset[objects.frame]
    length = norm(place[source] - place[target])
    possible = [Events.moves(source, target, length)]
    if state.settings.divisions:
        sisters = np.stack(pairs(source), axis=1)
        possible.append(Events(source[sisters[:, :1]], target[sisters], length[sisters].sum(axis=1)))
    unlinked = np.full(len(objects), UNLINKED_COST * length.max(initial=0) + 1)
    chosen, _ = choose(possible, unlinked, unlinked, objects.frame, state.solver, constraints=state.constraints)
    return parents(chosen, len(objects))
