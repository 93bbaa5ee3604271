"""The challenge's table of tracks: its rules, and the lineage it describes."""

from collections.abc import Iterator

import numpy as np

from cellpipe.base.groups import distinct, find, heads, take
from cellpipe.model.lineage import Lineage


def violations(table: np.ndarray, label: np.ndarray, frame: np.ndarray, numbers: range) -> Iterator[str]:
    """Every breach of the challenge's rules, one line each.

    Parameters
    ----------
    table
        The rows (label, first frame, last frame, parent label or 0), with frames by their numbers.
    label, frame
        Of each object in the masks; frames by their index.
    numbers
        The frames' numbers.

    Examples
    --------
    >>> list(violations(np.array([[1, 0, 1, 0]]), np.array([1]), np.array([0]), range(2)))
    ['track 1 is listed for frame 1, but is not in its mask']
    """
    table = table[np.argsort(table[:, 0], kind="stable")]
    is_first = heads(table[:, 0])
    for track, first, last, _ in table[~is_first]:
        yield f"track {track} is listed more than once, also for frames {first} to {last}"
    yield from _within_the_table(table[is_first], numbers)
    yield from _against_the_masks(table[is_first], label, frame, numbers)


def _within_the_table(table: np.ndarray, numbers: range) -> Iterator[str]:
    listed, begin, end, parent = table.T
    for track, first, last, _ in table[listed < 1]:
        yield f"track {track} (frames {first} to {last}) has a label below 1"
    for track, first, last, _ in table[end < begin]:
        yield f"track {track} ends in frame {last}, before it begins in frame {first}"
    for track, first, last, _ in table[~(np.isin(begin, numbers) & np.isin(end, numbers))].tolist():
        for number in sorted({first, last}):
            if number not in numbers:
                yield f"track {track} is listed for frame {number}, which has no mask file"
    mother = find(listed, parent)
    for track, first, _, absent in table[(parent != 0) & (mother < 0)]:
        yield f"track {track}, which begins in frame {first}, has the parent {absent}, which is not listed"
    for row in np.flatnonzero((parent != 0) & (mother >= 0) & (end[mother] >= begin)):
        yield (
            f"track {listed[row]} begins in frame {begin[row]}, "
            f"but its parent {parent[row]} lasts until frame {end[mother[row]]}"
        )


def _against_the_masks(table: np.ndarray, label: np.ndarray, frame: np.ndarray, numbers: range) -> Iterator[str]:
    listed = table[:, 0]
    begin = table[:, 1]
    end = table[:, 2]
    number = np.asarray(numbers)[frame]
    own_row = find(listed, label)
    for index in np.flatnonzero(own_row < 0):
        yield f"track {label[index]} is in the mask of frame {number[index]}, but is not listed"
    as_listed = (own_row >= 0) & (number >= take(begin, own_row)) & (number <= take(end, own_row))
    for index in np.flatnonzero((own_row >= 0) & ~as_listed):
        yield (
            f"track {label[index]} is in the mask of frame {number[index]}, "
            f"but is listed for frames {begin[own_row[index]]} to {end[own_row[index]]}"
        )
    first = np.asarray(numbers).searchsorted(begin)
    stop = np.asarray(numbers).searchsorted(end, "right")
    incomplete = np.flatnonzero(np.bincount(own_row[as_listed], minlength=len(table)) < stop - first)
    if not len(incomplete):
        return
    present = distinct(own_row[as_listed] * len(numbers) + frame[as_listed])
    for row in incomplete.tolist():
        expected = np.arange(first[row], stop[row])
        for t in expected[find(present, row * len(numbers) + expected) < 0]:
            yield f"track {listed[row]} is listed for frame {numbers[t]}, but is not in its mask"


def lineage_of(table: np.ndarray, label: np.ndarray) -> Lineage:
    """The lineage of objects with these labels, sorted by frame, under a `table` without violations."""
    table = table[np.argsort(table[:, 0])]
    by_track = np.argsort(label, kind="stable")
    begins_track = heads(label[by_track])
    last_of_track = by_track[np.roll(begins_track, -1)]
    mother_row = find(table[:, 0], table[:, 3])
    parent = np.empty(len(label), int)
    parent[by_track] = np.roll(by_track, 1)
    parent[by_track[begins_track]] = take(last_of_track, mother_row)
    return Lineage(parent, label)
