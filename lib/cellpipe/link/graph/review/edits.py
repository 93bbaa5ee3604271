"""Linking the masks that a person has edited in a viewer, and nothing else."""

from dataclasses import replace

import numpy as np

from cellpipe.base.groups import take
from cellpipe.link.graph.constraints import MOST_CHILDREN, Constraints
from cellpipe.link.graph.review.masks import under_places
from cellpipe.link.graph.tracker import Linker
from cellpipe.model import Lineage, Sequence
from cellpipe.model.lineage import CORRECTED, only_on
from cellpipe.model.objects import TOUCHED


def track_edited(sequence: Sequence, linker: Linker) -> Sequence:
    """Add links to and from the masks that are marked as `TOUCHED`. Every mask, link and label stays.

    No mask is repaired or drawn, since a gap may be a mask that the person erased. A label changes only where
    the challenge's rules demand it, as when a track gains a sister.
    """
    earlier = sequence.lineage
    assert earlier is not None
    columns = dict(sequence.objects.columns)
    touched = columns.pop(TOUCHED)
    objects = replace(sequence.objects, columns=columns)
    if not touched.any():
        return replace(sequence, objects=objects)

    constraints = _what_stays(sequence, touched, linker.settings.divisions)
    found = linker.only_linking()(Sequence(objects), constraints).lineage
    assert found is not None
    is_new = (earlier.parent < 0) & (found.parent >= 0)
    parent = np.where(is_new, found.parent, earlier.parent)

    links = dict(earlier.columns)
    for name in sorted(found.columns.keys() - {CORRECTED}):
        links[name] = np.where(is_new, found.columns[name], links.get(name, only_on(is_new, found.columns[name])))
    label = _labels(earlier, Lineage.from_parents(parent, objects.frame), touched)
    return replace(sequence, objects=objects, lineage=Lineage.from_labels(parent, objects.frame, label, **links))


def _what_stays(sequence: Sequence, touched: np.ndarray, divisions: bool) -> Constraints:
    """All links, and the cuts, starts and ends among the corrections."""
    assert sequence.lineage is not None
    parent = sequence.lineage.parent
    child = np.flatnonzero(parent >= 0)
    # The program cannot hold a larger division than it could choose, so that one is kept out of it.
    is_beyond = sequence.lineage.children[parent[child]] > (MOST_CHILDREN if divisions else 1)
    named = under_places(sequence, sequence.corrections)
    action = np.array([row.action for row in sequence.corrections], str)
    starts = named[(action == "start") & (named[:, 0] >= 0), 0]
    ends = named[(action == "end") & (named[:, 0] >= 0), 0]
    return Constraints(
        fixed=np.column_stack([parent[child], child])[~is_beyond],
        forbidden=named[(action == "cut") & (named >= 0).all(axis=1)],
        starts=np.append(starts, child[is_beyond]),
        ends=np.append(ends, parent[child[is_beyond]]),
        kept=np.flatnonzero(touched),
        settled=np.flatnonzero(~touched),
    )


def _labels(earlier: Lineage, linked: Lineage, touched: np.ndarray) -> np.ndarray:
    """The earlier labels, but a track of only touched masks takes that of an untouched track which it continues."""
    is_old = np.isin(earlier.track, earlier.track[~touched])
    track = linked.tracks.index
    objects = np.arange(len(track))
    first_old = np.full(len(linked.tracks), -1)
    first_old[track[is_old][::-1]] = objects[is_old][::-1]  # of repeated assignments, the last one holds

    # In the order of time within each track, every object looks back to the latest old one.
    order = np.argsort(track, kind="stable")
    latest = take(order, np.maximum.accumulate(np.where(is_old[order], objects, -1)))
    model = np.empty_like(objects)
    model[order] = np.where(take(track, latest) == track[order], latest, first_old[track[order]])
    return earlier.track[np.where(model >= 0, model, linked.tracks.first[track])]
