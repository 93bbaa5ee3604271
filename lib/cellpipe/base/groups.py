"""Array operations on rows that belong to groups, in place of loops over cells or links."""

from collections.abc import Iterator

import numpy as np


def expand(start: np.ndarray, count: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Concatenate the ranges ``start[i] .. start[i] + count[i]``; also return each element's `i`.

    >>> expand(np.array([5, 0]), np.array([2, 1]))
    (array([5, 6, 0]), array([0, 0, 1]))
    """
    return ranges(start, count), np.repeat(np.arange(len(count)), count)


def ranges(start: np.ndarray, count: np.ndarray) -> np.ndarray:
    """Concatenate the ranges ``start[i] .. start[i] + count[i]``."""
    first_element = np.cumsum(count, dtype=np.int64) - count
    elements = np.repeat(start - first_element, count)
    elements += np.arange(len(elements))
    return elements


def heads(group: np.ndarray) -> np.ndarray:
    """Mark the rows that differ from the row before them."""
    head = np.ones(len(group), bool)
    head[1:] = group[1:] != group[:-1]
    return head


def distinct(values: np.ndarray) -> np.ndarray:
    """The sorted distinct values; on large integer arrays several times faster than `np.unique`."""
    ordered = np.sort(values)
    return ordered[heads(ordered)]


def rank(group: np.ndarray, key: np.ndarray | None = None) -> np.ndarray:
    """Each row's place in its group by rising `key`, from 0. Ties keep the rows' order.

    >>> rank(np.array([7, 3, 7]), np.array([0.9, 0.5, 0.1]))
    array([1, 0, 0])
    """
    order = np.argsort(group, kind="stable") if key is None else np.lexsort((key, group))
    place = np.arange(len(group))
    start_of_group = np.maximum.accumulate(place * heads(group[order]))
    ranks = np.empty_like(place)
    ranks[order] = place - start_of_group
    return ranks


def largest(group: np.ndarray, value: np.ndarray, size: int, floor: float) -> np.ndarray:
    """The largest value in each of `size` groups, and at least `floor`."""
    top = np.full(size, floor, value.dtype)
    np.maximum.at(top, group, value)
    return top


def best(group: np.ndarray, value: np.ndarray, size: int) -> np.ndarray:
    """The first row with the largest value in each of `size` groups; -1 for a group without rows."""
    value = value.astype(float, copy=False)
    top = largest(group, value, size, -np.inf)
    rows = np.flatnonzero(value == top[group])[::-1]  # backwards, since the last assignment stays
    winner = np.full(size, -1)
    winner[group[rows]] = rows
    return winner


def rival(group: np.ndarray, value: np.ndarray, size: int, floor: float) -> np.ndarray:
    """For each row, the largest value among the other rows of its group, and at least `floor`.

    >>> rival(np.array([0, 0, 1]), np.array([3.0, 5.0, 4.0]), 2, 0.0)
    array([5., 3., 0.])
    """
    wins = best(group, value, size)[group] == np.arange(len(group))
    second = largest(group[~wins], value[~wins], size, floor)
    return np.where(wins, second[group], largest(group, value, size, floor)[group])


def total(group: np.ndarray, value: np.ndarray, size: int) -> np.ndarray:
    """The sum of the rows of `value`, which may have further axes, in each of `size` groups."""
    columns = value.reshape(len(value), int(np.prod(value.shape[1:]))).T
    sums = np.stack([np.bincount(group, column, size) for column in columns], axis=-1, dtype=float)
    return sums.reshape(size, *value.shape[1:])


def take(values: np.ndarray, index: np.ndarray, missing: float = -1) -> np.ndarray:
    """``values[index]``, with `missing` where the index is -1."""
    return np.concatenate([values, np.full((1, *values.shape[1:]), missing, values.dtype)])[index]


def find(keys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The position of each wanted value among the sorted `keys`, or -1."""
    if not len(keys):
        return np.full(wanted.shape, -1)
    place = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    return np.where(keys[place] == wanted, place, -1)


def join(left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All pairs of rows (i, j) with ``left[i] == right[j]``, ordered by i, then j."""
    order = np.argsort(right, kind="stable")
    first = np.searchsorted(right[order], left)
    stop = np.searchsorted(right[order], left, "right")
    rows, owner = expand(first, stop - first)
    return owner, order[rows]


def pairs(group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All pairs of rows i < j in the same group."""
    first, second = join(group, group)
    return first[first < second], second[first < second]


def batches(weight: np.ndarray, budget: int) -> Iterator[slice]:
    """Cut rows into consecutive slices that weigh about `budget` each; there is always at least one.

    >>> list(batches(np.array([3, 3, 3]), 6))
    [slice(0, 2, None), slice(2, 3, None)]
    """
    weight_before = np.cumsum(weight) - weight
    cuts = np.flatnonzero(heads(weight_before // budget)).tolist() or [0]
    return map(slice, cuts, [*cuts[1:], len(weight)])


def spread(first: int, stop: int, count: int) -> list[int]:
    """Up to `count` evenly spaced frames."""
    return np.unique(np.linspace(first, stop - 1, max(count, 1)).round()).astype(int).tolist()


def roots(parent: np.ndarray) -> np.ndarray:
    """The node at the end of each node's chain of parents, where -1 means no parent.

    >>> roots(np.array([-1, 0, 1, -1]))
    array([0, 0, 0, 3])
    """
    root = np.where(parent < 0, np.arange(len(parent)), parent)
    while not np.array_equal(above := root[root], root):
        root = above
    return root


def components(first: np.ndarray, second: np.ndarray, size: int) -> np.ndarray:
    """The lowest node in each node's connected component, given the two ends of every edge.

    >>> components(np.array([3, 2]), np.array([2, 0]), 4)
    array([0, 1, 0, 0])
    """
    root = np.arange(size)
    while (apart := root[first] != root[second]).any():
        first = root[first[apart]]
        second = root[second[apart]]
        np.minimum.at(root, np.maximum(first, second), np.minimum(first, second))
        root = roots(root)
    return root
