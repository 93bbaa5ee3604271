"""Nearest neighbours within frames, for a whole movie at once."""

import numpy as np
from pykdtree.kdtree import KDTree

from cellpipe.groups import take

_APART = 1e8  # frames lie this far apart along an extra axis, so that one tree serves all of them


def nearest(
    points: np.ndarray, frame: np.ndarray, queries: np.ndarray, query_frame: np.ndarray, k: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each query, the `k` nearest points of its frame and their distances; -1 and infinity where they run out.

    >>> nearest(np.array([[0.0, 0], [0, 3], [0, 1]]), np.array([0, 0, 1]), np.array([[0.0, 2]]), np.array([0]), 3)
    (array([[ 1,  0, -1]]), array([[ 1.,  2., inf]]))
    """
    if not (len(points) and len(queries)):
        return np.full((len(queries), k), -1), np.full((len(queries), k), np.inf)
    tree = KDTree(np.column_stack([frame * _APART, points]))
    distance, index = tree.query(np.column_stack([query_frame * _APART, queries]), k, distance_upper_bound=_APART / 2)
    distance = distance.reshape(-1, k)
    found = distance < _APART / 2
    return np.where(found, index.reshape(-1, k).astype(np.int64), -1), np.where(found, distance, np.inf)


def nearest_pairs(
    points: np.ndarray, frame: np.ndarray, others: np.ndarray, other_frame: np.ndarray, k: int
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs (point, other) in one frame, with repeats, in which either is among the `k` nearest of the other."""
    forward, _ = nearest(others, other_frame, points, frame, k)
    backward, _ = nearest(points, frame, others, other_frame, k)
    first = np.concatenate([np.repeat(np.arange(len(points)), k), backward.ravel()])
    second = np.concatenate([forward.ravel(), np.repeat(np.arange(len(others)), k)])
    found = (first >= 0) & (second >= 0)
    return first[found], second[found]


def around(points: np.ndarray, frame: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """As `nearest`, for each point among the other points."""
    index, distance = nearest(points, frame, points, frame, k + 1)
    # A point that coincides with another need not come first in its own list.
    own = np.arange(len(points))[:, None]
    return np.where(index[:, 1:] == own, index[:, :1], index[:, 1:]), distance[:, 1:]


def norm(vectors: np.ndarray) -> np.ndarray:
    """The lengths along the last axis."""
    return np.sqrt(np.einsum("...i,...i->...", vectors, vectors))


def local_mean(values: np.ndarray, known: np.ndarray, neighbour: np.ndarray) -> np.ndarray:
    """The mean of the `known` vectors among each row of neighbours; 0 where there is none."""
    sums = sum(take(values * known[:, None], column, 0) for column in neighbour.T)
    return sums / np.maximum(take(known, neighbour, 0).sum(axis=1), 1)[:, None]
