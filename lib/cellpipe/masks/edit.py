"""Merging and replacing objects, and the record of what was repaired."""

from dataclasses import replace
from enum import IntFlag

import numpy as np

from cellpipe.base.groups import best, heads, take
from cellpipe.model import Objects, Runs


class Repair(IntFlag):
    """The bits of the objects' "repair" column."""

    MERGED = 1
    SPLIT = 2
    ADDED = 4


def repairs(objects: Objects) -> np.ndarray:
    return objects.columns.get("repair", np.zeros(len(objects), np.uint8))


def count_repairs(result: Objects, given: Objects) -> dict[str, int]:
    """How many of a result's masks were merged from fragments, split off clumps and added; and the dropped ones."""
    counts = {str(kind.name).lower(): int(np.count_nonzero(repairs(result) & kind.value)) for kind in Repair}
    one_pixel = given.runs.start[heads(np.maximum.accumulate(given.runs.owner))]
    return counts | {"dropped": int(np.count_nonzero(result.at(one_pixel) < 0))}


def tracker_columns(given: Objects, result: Objects) -> dict[str, np.ndarray]:
    """A tracker's repair marks, and the `given` columns if they still hold."""
    unchanged = len(result) == len(given) and not repairs(result).any()
    return (given.columns if unchanged else {}) | {"repair": repairs(result)}


def _inherit(new: Objects, old: Objects, origin: np.ndarray, changed: np.ndarray, how: Repair) -> Objects:
    columns = {name: column[origin] for name, column in old.columns.items()}
    before = np.where(changed & (how == Repair.ADDED), 0, repairs(old)[origin])
    return replace(new, columns=columns | {"repair": (before | changed * int(how)).astype(np.uint8)})


def merge(objects: Objects, group: np.ndarray) -> tuple[Objects, np.ndarray]:
    """Unite the objects of each group, a small whole number, which must lie in one frame.

    Also returns where each object went. A union inherits the columns of its largest part.
    """
    runs = objects.runs._replace(owner=group[objects.runs.owner]).coalesced(objects.grid.shape[-1])
    merged, groups = Objects.from_runs(objects.grid, runs)
    place = np.zeros(int(group.max(initial=0)) + 1, int)
    place[groups] = np.arange(len(groups))
    went = place[group]
    origin = best(went, objects.area, len(merged))
    return _inherit(merged, objects, origin, np.bincount(went) > 1, Repair.MERGED), went


def substitute(
    objects: Objects, removed: np.ndarray, added: Runs, origin: np.ndarray, how: Repair
) -> tuple[Objects, np.ndarray]:
    """Drop the objects `removed` and add one for each owner of `added`, with the columns of its `origin`.

    Also returns what each object was: an old index, or ``len(objects)`` plus an owner of `added`.
    """
    keep = np.ones(len(objects), bool)
    keep[removed] = False
    added = added._replace(owner=(added.owner + len(objects)).astype(np.int32))
    runs = Runs.concatenate([objects.runs.rows(keep[objects.runs.owner]), added])
    new, was = Objects.from_runs(objects.grid, runs)
    fresh = was >= len(objects)
    return _inherit(
        new, objects, np.where(fresh, take(origin, np.maximum(was - len(objects), -1)), was), fresh, how
    ), was
