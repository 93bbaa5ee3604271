"""The challenge's table of tracks: its rules, and the lineage it describes."""

from collections.abc import Iterator

import numpy as np

from cellpipe.base.groups import distinct, find, heads, take
from cellpipe.model.lineage import Lineage


def violations(table: np.ndarray, label: np.ndarray, frame: np.ndarray, numbers: range) -> Iterator[str]:
    """Every breach of the challenge's rules by rows (label, first frame, last frame, parent), one line each.

    `label` and `frame` describe the objects in the masks; `numbers` are the frames' numbers.
    """
    table = table[np.argsort(table[:, 0], kind="stable")]
    for track, first, last, _ in table[~heads(table[:, 0])]:
        yield f"track {track} is listed more than once, also for frames {first} to {last}"
    table = table[heads(table[:, 0])]
    listed, begin, end, parent = table.T
    for track, first, last, _ in table[listed < 1]:
        yield f"track {track} (frames {first} to {last}) has a label below 1"
    for track, first, last, _ in table[end < begin]:
        yield f"track {track} ends in frame {last}, before it begins in frame {first}"
    for track, *ends, _ in table[~(np.isin(begin, numbers) & np.isin(end, numbers))].tolist():
        for number in sorted({number for number in ends if number not in numbers}):
            yield f"track {track} is listed for frame {number}, which has no mask file"
    mother = find(listed, parent)
    for track, first, _, absent in table[(parent != 0) & (mother < 0)]:
        yield f"track {track}, which begins in frame {first}, has the parent {absent}, which is not listed"
    for row in np.flatnonzero((parent != 0) & (mother >= 0) & (end[mother] >= begin)):
        yield (
            f"track {listed[row]} begins in frame {begin[row]}, "
            f"but its parent {parent[row]} lasts until frame {end[mother[row]]}"
        )
    number, own = np.asarray(numbers)[frame], find(listed, label)
    for index in np.flatnonzero(own < 0):
        yield f"track {label[index]} is in the mask of frame {number[index]}, but is not listed"
    inside = (own >= 0) & (number >= take(begin, own)) & (number <= take(end, own))
    for index in np.flatnonzero((own >= 0) & ~inside):
        yield (
            f"track {label[index]} is in the mask of frame {number[index]}, "
            f"but is listed for frames {begin[own[index]]} to {end[own[index]]}"
        )
    low, high = np.searchsorted(numbers, begin), np.searchsorted(numbers, end, "right")
    present = distinct(own[inside] * len(numbers) + frame[inside])
    for row in np.flatnonzero(np.bincount(own[inside], minlength=len(table)) < high - low):
        expected = np.arange(low[row], high[row])
        for t in expected[find(present, row * len(numbers) + expected) < 0]:
            yield f"track {listed[row]} is listed for frame {numbers[t]}, but is not in its mask"


def lineage_of(table: np.ndarray, label: np.ndarray) -> Lineage:
    """The lineage of objects, sorted by frame, under a table without violations."""
    order = np.argsort(label, kind="stable")
    head = heads(label[order])
    table = table[np.argsort(table[:, 0])]
    parent = np.empty(len(label), int)
    parent[order] = np.roll(order, 1)
    parent[order[head]] = take(order[np.roll(head, -1)], find(table[:, 0], table[:, 3]))
    return Lineage(parent, label)
