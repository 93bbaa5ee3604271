"""Tracking under a person's corrections."""

from dataclasses import replace

import numpy as np

from cellpipe.base.groups import roots, take
from cellpipe.link.graph.review.links import decided_links
from cellpipe.link.graph.review.masks import NoMask, corrected_masks, under_places
from cellpipe.link.graph.tracker import Linker
from cellpipe.masks.edit import REPAIR, drawn_masks
from cellpipe.model import Correction, Lineage, Sequence
from cellpipe.model.lineage import CORRECTED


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
    return tuple(Correction("link", *end(lineage.parent[child]), *end(child)) for child in marked)


def _without_repeats(rows: tuple[Correction, ...]) -> tuple[Correction, ...]:
    """Each row where it last stands."""
    return tuple(dict.fromkeys(rows[::-1]))[::-1]


def _obeyed(sequence: Sequence, rows: tuple[Correction, ...], kept: frozenset[Correction], linker: Linker) -> Sequence:
    if linker.settings.fill:
        sequence = _with_gaps_open(sequence, rows)
    masks = corrected_masks(sequence, rows, kept)
    constraints, holds = decided_links(rows, masks, linker.settings.divisions)
    result = linker(masks.sequence, constraints)
    obeyed = tuple(replace(row, line=0) for row, held in zip(rows, holds) if held)
    return replace(_without_removed(result, obeyed), corrections=obeyed)


def _with_gaps_open(sequence: Sequence, rows: tuple[Correction, ...]) -> Sequence:
    """Without the masks that were drawn into gaps, unless a row names them. They would speak for the old links."""
    lineage = sequence.lineage
    if lineage is None:
        return sequence
    drawn = drawn_masks(sequence.objects)
    measured_ancestor = take(roots(np.where(drawn, lineage.parent, -1)), lineage.parent)
    in_gap = np.zeros(len(drawn), bool)
    reached = lineage.parent[~drawn & take(~drawn, measured_ancestor, False)]
    while len(reached := reached[drawn[reached]]):
        in_gap[reached] = True
        reached = lineage.parent[reached]
    named = under_places(sequence, rows)
    in_gap[named[named >= 0]] = False
    return _without(sequence, in_gap)


def _without_removed(result: Sequence, rows: tuple[Correction, ...]) -> Sequence:
    """Without the masks that were drawn where a person has removed one. Their links stay, as links over a gap."""
    if result.is_points:
        return result
    found = under_places(result, tuple(row for row in rows if row.action == "remove"))
    return _without(result, np.bincount(found[found >= 0], minlength=len(result.objects)) > 0)


def _without(sequence: Sequence, dropped: np.ndarray) -> Sequence:
    """Drop some masks, and link past them. Such a link has the columns of its last step."""
    lineage = sequence.lineage
    if lineage is None or not dropped.any():
        return sequence
    objects = sequence.objects.select(~dropped)
    parent = lineage.select(~dropped, bridge=True).parent
    columns = {name: column[~dropped] for name, column in lineage.columns.items()}
    if CORRECTED in columns:
        columns[CORRECTED] &= parent >= 0
    return replace(sequence, objects=objects, lineage=Lineage.from_parents(parent, objects.frame, **columns))
