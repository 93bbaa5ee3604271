"""Carrying a lineage over to masks that a person has edited.

In a viewer a label stands for a track, so a mask that was painted with a track's label belongs to that track.
Where a program has numbered the masks anew, they are recognised by their places instead.
"""

from dataclasses import replace

import numpy as np

from cellpipe.base.groups import heads, largest, rank, roots, take
from cellpipe.base.neighbours import Finder, norm
from cellpipe.model.corrections import Correction
from cellpipe.model.earlier import Earlier
from cellpipe.model.lineage import CORRECTED, Lineage, only_on
from cellpipe.model.objects import CELL_CHANCE, TOUCHED, Objects
from cellpipe.model.runs import overlaps
from cellpipe.model.sequence import REPLACED, Sequence

SAME_PLACE = 1e-6  # pixels; a mask whose centroid is this close to where it was counts as unchanged
MOST_RELABELLED = 0.25  # the share of links across which labels may change, if a person and no program changed them
SWAPPED_LINKS = 2  # the links that a person changes by swapping two labels
OF_A_DRAWN_MASK = {"repair": 0, CELL_CHANCE: 1}  # the columns that outlast edits, with their values for an edited mask


def carry_over(earlier: Earlier, masks: Sequence) -> tuple[Sequence, np.ndarray]:
    """Give edited `masks` the lineage of the `earlier` result, in whose frames they begin.

    Returns
    -------
    result
        Links and labels are the earlier ones, or those that the person's labels state; the latter are marked as
        corrected and added to the corrections. The column `TOUCHED` marks the masks that are new or changed, or
        that gained or lost a link.
    unlinked
        Marks the new masks that belong to no earlier track.
    """
    objects = masks.objects
    same = _unchanged(earlier, masks)
    by_label = earlier.lineage is not None and _labels_are_tracks(earlier, masks, same)
    heir = _heirs(earlier, masks, same, by_label)
    origin = np.full(len(objects), -1)
    origin[heir[heir >= 0]] = np.flatnonzero(heir >= 0)
    changed = np.ones(len(objects), bool)
    changed[same[same >= 0]] = False

    columns = {}
    for name in filter(earlier.columns.__contains__, OF_A_DRAWN_MASK):
        columns[name] = take(earlier.columns[name], np.where(changed, -1, origin), OF_A_DRAWN_MASK[name])
    aside = _aside_left(earlier, objects, changed, heir < 0)
    result = Sequence(replace(objects, columns=columns), None, masks.labels, earlier.history, aside)
    if earlier.lineage is None:
        return result, np.zeros(len(objects), bool)

    inherited = _inherited_parents(earlier.lineage, heir, len(objects))
    was_labelled = take(earlier.label, origin, 0)
    parent = inherited
    label = was_labelled
    previous = np.full(len(objects), -1)
    cut = np.zeros(len(objects), bool)
    if by_label:
        label = np.where(objects.frame < earlier.grid.frames, masks.labels, 0)
        previous = masks.labelled(objects.frame - 1, label)
        was_one_track = (inherited >= 0) & (was_labelled == was_labelled[inherited]) & ~changed & ~changed[inherited]
        cut = was_one_track & (label != label[inherited])
        parent = _parents_by_label(objects.frame, previous, inherited, origin >= 0, cut)
    stated = (previous >= 0) & (previous != inherited)
    earlier_parent = take(earlier.lineage.parent, origin)
    same_link = (earlier_parent >= 0) & (take(origin, parent) == earlier_parent)

    links = {name: only_on(same_link, take(column, origin, 0)) for name, column in earlier.lineage.columns.items()}
    if stated.any():
        links[CORRECTED] = stated | links.get(CORRECTED, False)
    lineage = Lineage.from_labels(parent, objects.frame, label, **links)
    touched = changed | _relinked(earlier.lineage, lineage, origin, same_link)
    corrections = _corrections_left(earlier.corrections, result, touched)
    corrections += _as_corrections("cut", result, inherited, cut & ~stated)
    corrections += _as_corrections("link", result, parent, stated)
    result = replace(result, objects=result.objects.with_columns(**{TOUCHED: touched}), given_labels=None)
    chain = roots(previous)
    unlinked = ~np.isin(chain, chain[origin >= 0])
    return replace(result, lineage=lineage, corrections=corrections), unlinked


def _unchanged(earlier: Earlier, masks: Sequence) -> np.ndarray:
    """For each earlier object, the mask that is still the same, whatever its label; or -1."""
    objects = masks.objects
    namesake = masks.labelled(earlier.frame, earlier.label)
    if np.isnan(earlier.place).any():
        return namesake
    same = np.where(norm(take(objects.centroid, namesake, np.inf) - earlier.place) < SAME_PLACE, namesake, -1)
    lost = np.flatnonzero(same < 0)
    free = np.flatnonzero(~np.isin(np.arange(len(objects)), same))
    nearest, distance = Finder(objects.centroid[free], objects.frame[free]).nearest(
        earlier.place[lost], earlier.frame[lost], 1
    )
    found = np.where(distance[:, 0] < SAME_PLACE, take(free, nearest[:, 0]), -1)
    same[lost] = np.where(rank(found) == 0, found, -1)
    return same


def _labels_are_tracks(earlier: Earlier, masks: Sequence, same: np.ndarray) -> bool:
    """False if a program has numbered each frame's masks anew, as a search for connected components does."""
    assert earlier.lineage is not None
    parent = earlier.lineage.parent
    label_now = take(masks.labels, same, 0)
    within_track = (parent >= 0) & (earlier.label == earlier.label[parent]) & (same >= 0) & (same[parent] >= 0)
    relabelled = np.count_nonzero(within_track & (label_now != label_now[parent]))
    if relabelled > max(SWAPPED_LINKS, MOST_RELABELLED * np.count_nonzero(within_track)):
        return False
    frame = masks.objects.frame
    in_reading_order = np.array_equal(masks.labels, np.arange(len(frame)) - masks.objects.bounds[frame] + 1)
    if in_reading_order and relabelled > SWAPPED_LINKS:
        return False
    any_new_label = ((same >= 0) & (label_now != earlier.label)).any()
    newly_from_one = _counts_from_one(frame, masks.labels) and not _counts_from_one(earlier.frame, earlier.label)
    return not (any_new_label and newly_from_one)


def _counts_from_one(frame: np.ndarray, label: np.ndarray) -> bool:
    """Whether the labels of every frame are 1 to its number of objects."""
    count = np.bincount(frame)
    return np.array_equal(largest(frame, label, len(count), 0), count)


def _heirs(earlier: Earlier, masks: Sequence, same: np.ndarray, by_label: bool) -> np.ndarray:
    """For each earlier object, the mask that takes its place, or -1: the same, one with its label, or one on it."""
    heir = same.copy()
    claims = [masks.labelled(earlier.frame, earlier.label)] if by_label else []
    claims.append(masks.objects.under(earlier.frame, np.where(same[:, None] < 0, earlier.place, np.nan)))
    for claim in claims:
        lost = np.flatnonzero((heir < 0) & (claim >= 0) & ~np.isin(claim, heir))
        granted = lost[rank(claim[lost]) == 0]
        heir[granted] = claim[granted]
    return heir


def _inherited_parents(lineage: Lineage, heir: np.ndarray, size: int) -> np.ndarray:
    """The earlier links between the heirs. They pass over erased masks, but not over a whole erased track."""
    erased = heir < 0
    ancestor = take(roots(np.where(erased, lineage.parent, -1)), lineage.parent)
    track = lineage.tracks.index
    is_near = (track[ancestor] == track) | (track[ancestor] == lineage.tracks.parent[track])
    parent = np.full(size, -1)
    parent[heir[~erased]] = np.where(is_near, take(heir, ancestor), -1)[~erased]
    return parent


def _parents_by_label(
    frame: np.ndarray, previous: np.ndarray, inherited: np.ndarray, is_heir: np.ndarray, cut: np.ndarray
) -> np.ndarray:
    """Link each mask to the `previous` one of its label, and each such chain to the end of its mother's."""
    chain = roots(previous)
    last_of_chain = largest(chain, np.arange(len(chain)), len(chain), -1)
    heirs = np.flatnonzero(is_heir)
    heirs = heirs[np.argsort(chain[heirs], kind="stable")]
    first_heir = heirs[heads(chain[heirs])]
    head = chain[first_heir]
    ancestor = np.where(cut[first_heir], -1, inherited[first_heir])
    while (too_late := (ancestor >= 0) & (frame[ancestor] >= frame[head])).any():  # the chain was drawn further back
        ancestor[too_late] = inherited[ancestor[too_late]]
    end = take(last_of_chain[chain], ancestor)
    parent = previous.copy()
    parent[head] = np.where((end >= 0) & (frame[end] < frame[head]), end, -1)
    return parent


def _relinked(earlier: Lineage, lineage: Lineage, origin: np.ndarray, same_link: np.ndarray) -> np.ndarray:
    """Marks the objects that gained or lost a link, to a parent or to a child."""
    had_parent = take(earlier.parent, origin) >= 0
    kept_children = np.bincount(lineage.parent[same_link], minlength=len(origin))
    other_parent = ~same_link & (had_parent | (lineage.parent >= 0))
    return other_parent | (kept_children != lineage.children) | (kept_children != take(earlier.children, origin, 0))


def _aside_left(earlier: Earlier, objects: Objects, changed: np.ndarray, erased: np.ndarray) -> dict[str, Objects]:
    """What was aside, without the masks that a person has since drawn over, or whose repair they have erased."""
    drawn = objects.select(changed)
    aside = {}
    for name, masks in earlier.aside.items():
        masks = Objects(objects.grid, masks.runs, masks.columns)
        outdated = overlaps(masks.runs, drawn.runs)[0]
        if name == REPLACED:
            outdated = np.append(outdated, masks.under(earlier.frame[erased], earlier.place[erased]))
        aside[name] = masks.select(~np.isin(np.arange(len(masks)), outdated))
    return aside


def _corrections_left(earlier: tuple[Correction, ...], masks: Sequence, touched: np.ndarray) -> tuple[Correction, ...]:
    """The corrections that no edit has overruled: those at untouched masks, and removals where there still is none."""

    def holds(correction: Correction) -> bool:
        found = np.array([masks.named_by(*end) for end in correction.ends])
        if correction.action == "remove":
            return bool(found[0] < 0)
        return bool((found >= 0).all() and not touched[found].any())

    return tuple(filter(holds, earlier))


def _as_corrections(action: str, masks: Sequence, parent: np.ndarray, marked: np.ndarray) -> tuple[Correction, ...]:
    """The `action` on the link from each `marked` object's parent."""
    child = np.flatnonzero(marked)
    if not len(child):
        return ()
    ends = np.stack([parent[child], child], axis=1)
    numbers = masks.numbers[ends].tolist()
    places = masks.objects.inner_pixel[ends].astype(float).tolist()
    return tuple(
        Correction(action, number, tuple(place), to_number, tuple(to_place))
        for (number, to_number), (place, to_place) in zip(numbers, places)
    )
