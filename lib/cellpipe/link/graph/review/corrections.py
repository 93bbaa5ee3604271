"""Tracking under a person's corrections."""

from dataclasses import replace

import numpy as np

from cellpipe.base.groups import roots, take
from cellpipe.link.graph.review.adapt import adapted_costs
from cellpipe.link.graph.review.links import decided_links
from cellpipe.link.graph.review.masks import NoMask, corrected_masks, under_places
from cellpipe.link.graph.tracker import Linker
from cellpipe.masks.edit import REPAIR, drawn_masks
from cellpipe.model import Correction, Lineage, Sequence
from cellpipe.model.lineage import only_on


def track_corrected(sequence: Sequence, new: tuple[Correction, ...], linker: Linker) -> Sequence:
    """Obey the corrections that a sequence has kept, then the `new` ones, and solve the rest again.

    A person corrects what a tracker has made. So masks that come straight from a segmenter are first tracked and
    repaired as they were for that person, and only then are the places looked up.

    Returns
    -------
    Sequence
        With the corrections that no later one has overruled.
    """
    kept = kept_corrections(sequence)
    is_result = sequence.lineage is not None and REPAIR in sequence.objects.columns
    if not (is_result or kept):
        sequence = linker(sequence)
    rows = _without_repeats(kept + new)
    try:
        return _obeyed(sequence, rows, frozenset(kept), linker)
    except NoMask as fault:
        # The rows of a later review may name masks that were drawn because of an earlier one.
        earlier = new[: new.index(fault.row)]
        if set(earlier) <= set(kept) or not linker.settings.fill:
            raise
        reviewed = track_corrected(sequence, earlier, linker)
        return track_corrected(reviewed, new[len(earlier) :], linker)


def kept_corrections(sequence: Sequence) -> tuple[Correction, ...]:
    """A sequence's corrections. A table keeps only the marks on its links, so rows are made from those."""
    lineage = sequence.lineage
    if sequence.corrections or lineage is None or not lineage.corrected.any():
        return sequence.corrections
    place = sequence.place if sequence.is_points else sequence.objects.inner_pixel
    number = sequence.numbers

    def end(index: int) -> tuple[int, tuple[float, ...]]:
        return int(number[index]), tuple(place[index].tolist())

    marked = np.flatnonzero(lineage.corrected & (lineage.parent >= 0))
    return tuple(Correction("link", *end(lineage.parent[child]), *end(child)) for child in marked.tolist())


def _without_repeats(rows: tuple[Correction, ...]) -> tuple[Correction, ...]:
    """Each row where it last stands."""
    return tuple(dict.fromkeys(rows[::-1]))[::-1]


def _obeyed(sequence: Sequence, rows: tuple[Correction, ...], kept: frozenset[Correction], linker: Linker) -> Sequence:
    if linker.settings.fill:
        sequence = _with_gaps_open(sequence, rows)
    masks = corrected_masks(sequence, rows, kept)
    constraints, holds = decided_links(rows, masks, linker.settings.divisions)
    if linker.costs != "paper":
        linker = replace(linker, costs=adapted_costs(linker, masks.sequence, constraints))
    result = linker(masks.sequence, constraints)
    obeyed = tuple(replace(row, line=0) for row, held in zip(rows, holds) if held)
    result = _without_detours(_without_removed(result, obeyed), obeyed)
    return replace(result, corrections=obeyed)


def _with_gaps_open(sequence: Sequence, rows: tuple[Correction, ...]) -> Sequence:
    """Without the masks drawn into the gaps of links whose ends a row names. They would speak for the old links.

    A drawn mask that a row names stays. So do all other gaps' masks: the repaired movie shows so few gaps that the
    tracker would be too wary to close them again.
    """
    lineage = sequence.lineage
    if lineage is None:
        return sequence
    drawn = drawn_masks(sequence.objects)
    is_named = _marked(under_places(sequence, rows), len(drawn))
    ancestor = _ancestors(lineage.parent, passed=drawn)
    ends_named_link = ~drawn & take(~drawn, ancestor, False) & (is_named | is_named[ancestor])
    in_gap = np.zeros(len(drawn), bool)
    reached = lineage.parent[ends_named_link]
    while len(reached := reached[drawn[reached]]):
        in_gap[reached] = True
        reached = lineage.parent[reached]
    return _without(sequence, in_gap & ~is_named)


def _ancestors(parent: np.ndarray, passed: np.ndarray) -> np.ndarray:
    """Each object's nearest ancestor that is not `passed`, or else its furthest; -1 without a parent."""
    return take(roots(np.where(passed, parent, -1)), parent)


def _marked(ids: np.ndarray, size: int) -> np.ndarray:
    return np.bincount(ids[ids >= 0], minlength=size) > 0


def _without_detours(result: Sequence, rows: tuple[Correction, ...]) -> Sequence:
    """Cut each link that was cut by a row, and has come back by way of masks that the tracker added."""
    lineage = result.lineage
    if lineage is None or result.is_points:
        return result
    named = under_places(result, rows)
    source, target = named[np.array([row.action == "cut" for row in rows], bool)].T
    passed = drawn_masks(result.objects) & ~_marked(named, len(result.objects))
    is_back = (_ancestors(lineage.parent, passed)[target] == source) & ~lineage.corrected[target]
    if not is_back.any():
        return result
    return _relinked(result, np.where(_marked(target[is_back], len(passed)), -1, lineage.parent), lineage.columns)


def _without_removed(result: Sequence, rows: tuple[Correction, ...]) -> Sequence:
    """Without the masks that were drawn where a person has removed one. Their links stay, as links over a gap."""
    if result.is_points:
        return result
    found = under_places(result, tuple(row for row in rows if row.action == "remove"))
    return _without(result, _marked(found, len(result.objects)))


def _without(sequence: Sequence, dropped: np.ndarray) -> Sequence:
    """Drop some masks, and link past them. Such a link has the columns of its last step."""
    lineage = sequence.lineage
    if lineage is None or not dropped.any():
        return sequence
    parent = lineage.select(~dropped, bridge=True).parent
    columns = {name: column[~dropped] for name, column in lineage.columns.items()}
    return _relinked(replace(sequence, objects=sequence.objects.select(~dropped)), parent, columns)


def _relinked(sequence: Sequence, parent: np.ndarray, columns: dict[str, np.ndarray]) -> Sequence:
    columns = {name: only_on(parent >= 0, column) for name, column in columns.items()}
    return replace(sequence, lineage=Lineage.from_parents(parent, sequence.objects.frame, **columns))
