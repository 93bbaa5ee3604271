"""Merging and replacing objects, and the record of what was repaired."""

from dataclasses import replace
from enum import IntFlag

import numpy as np

from cellpipe.base.groups import best, heads, take
from cellpipe.model import Lineage, Objects, Runs, Sequence
from cellpipe.model.runs import overlaps
from cellpipe.model.sequence import CANDIDATES, REPLACED

REPAIR = "repair"  # an object column of `Repair` bits


class Repair(IntFlag):
    """What has been done to a mask since it left the segmenter."""

    MERGED = 1
    SPLIT = 2
    ADDED = 4


def repairs(objects: Objects) -> np.ndarray:
    """Each object's `Repair` bits."""
    return objects.columns.get(REPAIR, np.zeros(len(objects), np.uint8))


def drawn_masks(objects: Objects) -> np.ndarray:
    """Mark the masks that no segmenter found."""
    return repairs(objects) & Repair.ADDED.value > 0


def count_repairs(result: Objects, given: Objects) -> dict[str, int]:
    """How many of a result's masks are merged from fragments, split off clumps and added; and the dropped ones."""
    counts = {str(kind.name).lower(): int(np.count_nonzero(repairs(result) & kind.value)) for kind in Repair}
    dropped = (_holders(given, result) < 0) & ~drawn_masks(given)
    return counts | {"dropped": int(np.count_nonzero(dropped))}


def tracker_columns(given: Objects, result: Objects) -> dict[str, np.ndarray]:
    """The columns for a tracker's `result`, which bears the marks of that tracker's repairs alone.

    They are those marks on top of the ones that the `given` masks had, and the other given columns if these still hold.
    """
    marks = repairs(result).copy()
    unchanged = not marks.any() and np.array_equal(result.runs.start, given.runs.start)
    earlier = repairs(given)
    if earlier.any():
        marked, holder, _ = overlaps(given.runs.rows(earlier[given.runs.owner] > 0), result.runs)
        np.bitwise_or.at(marks, holder, earlier[marked].astype(np.uint8))
    return (given.columns if unchanged else {}) | {REPAIR: marks}


def repaired_sequence(given: Sequence, objects: Objects, lineage: Lineage | None) -> Sequence:
    """A tracker's result, with the record of its repairs added to that of any tracker before it.

    Parameters
    ----------
    given
        The tracker's input.
    objects
        The repaired masks, with the marks of this tracker's repairs alone.

    Returns
    -------
    Sequence
        On the input's grid. Its masks aside are those that repairs replaced, as they first were, and the candidates
        that no mask covers now.

    Examples
    --------
    >>> given = Sequence.from_array(np.array([[[1, 2, 0, 3]]]))
    >>> merged, _ = merge(given.objects, np.array([0, 0, 1]))
    >>> result = repaired_sequence(given, merged, Lineage.from_parents(np.array([-1, -1]), merged.frame))
    >>> result.objects.area, result.aside["replaced"].area
    (array([2, 1]), array([1, 1]))
    """
    grid = given.grid
    aside = {name: replace(masks, grid=grid) for name, masks in given.aside.items()}
    if CANDIDATES in aside:
        aside[CANDIDATES] = _clear_of(aside[CANDIDATES], objects)

    holder = _holders(given.objects, objects)
    changed = take(repairs(objects) > 0, holder, True)
    if changed.any():
        replaced = Objects(grid, given.objects.select(changed).runs)
        aside[REPLACED] = _joined(aside[REPLACED], replaced) if REPLACED in aside else replaced

    objects = Objects(grid, objects.runs, tracker_columns(given.objects, objects))
    return Sequence(objects, lineage, history=given.history, aside=aside)


def _holders(given: Objects, result: Objects) -> np.ndarray:
    """The result's object on each given object's first pixel, or -1."""
    first_pixels = []
    for first, stop in given.spans():  # so that a long movie's runs need not be in memory together
        runs = given.runs_in(first, stop)
        first_pixels.append(runs.start[heads(np.maximum.accumulate(runs.owner))])
    return result.at(np.concatenate(first_pixels))


def _clear_of(masks: Objects, others: Objects) -> Objects:
    """The masks that share no pixel with the others."""
    covered, _, _ = overlaps(masks.runs, others.runs)
    return masks.select(np.bincount(covered, minlength=len(masks)) == 0)


def _joined(earlier: Objects, later: Objects) -> Objects:
    """The earlier masks, and the later ones that are clear of them."""
    more = _clear_of(later, earlier).runs
    more = more._replace(owner=more.owner + len(earlier))
    return Objects.from_runs(earlier.grid, Runs.concatenate([earlier.runs, more]))[0]


def _inherit(new: Objects, old: Objects, origin: np.ndarray, changed: np.ndarray, how: Repair) -> Objects:
    """The new objects with the columns of their `origin` among the old, and the `changed` ones marked."""
    columns = {name: column[origin] for name, column in old.columns.items()}
    marks = repairs(old)[origin].astype(np.uint8)
    if how == Repair.ADDED:
        marks[changed] = 0  # an added mask only borrows from its origin, and shares no history with it
    marks[changed] |= how.value
    return replace(new, columns=columns | {REPAIR: marks})


def merge(objects: Objects, group: np.ndarray) -> tuple[Objects, np.ndarray]:
    """Unite the objects of each group. A union inherits the columns of its largest part.

    Parameters
    ----------
    group
        A small whole number for each object. The objects of a group must lie in one frame.

    Returns
    -------
    The new objects, and where each old one went.
    """
    runs = objects.runs._replace(owner=group[objects.runs.owner]).coalesced(objects.grid.shape[-1])
    merged, group_of_merged = Objects.from_runs(objects.grid, runs)
    index_of_group = np.zeros(int(group.max(initial=0)) + 1, int)
    index_of_group[group_of_merged] = np.arange(len(merged))
    went = index_of_group[group]
    largest_part = best(went, objects.area, len(merged))
    return _inherit(merged, objects, largest_part, np.bincount(went) > 1, Repair.MERGED), went


def substitute(
    objects: Objects, removed: np.ndarray, added: Runs, origin: np.ndarray, how: Repair
) -> tuple[Objects, np.ndarray]:
    """Drop some objects and add others.

    Parameters
    ----------
    removed
        Indices of the objects to drop.
    added
        The runs of the new masks, which must be clear of those that stay.
    origin
        For each owner of `added`, the object whose columns it gets.
    how
        The mark of the new masks.

    Returns
    -------
    The new objects, and what each was: an old index, or ``len(objects)`` plus an owner of `added`.
    """
    size = len(objects)
    keep = np.ones(size, bool)
    keep[removed] = False
    added = added._replace(owner=(added.owner + size).astype(np.int32))
    new, was = Objects.from_runs(objects.grid, Runs.concatenate([objects.runs.rows(keep[objects.runs.owner]), added]))
    fresh = was >= size
    model = was.copy()
    model[fresh] = origin[was[fresh] - size]
    return _inherit(new, objects, model, fresh, how), was
