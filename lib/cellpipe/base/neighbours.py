"""Nearest neighbours within frames, for a whole movie at once."""

import numpy as np
from pykdtree.kdtree import KDTree

_APART = 1e8  # frames lie this far apart along an extra axis, so that one tree serves all of them


class Finder:
    """Points of a movie, ready for searches: a row of `points` for each, and its `frame`."""

    def __init__(self, points: np.ndarray, frame: np.ndarray) -> None:
        self.points = points
        self.frame = frame
        self.tree = KDTree(np.column_stack([frame * _APART, points])) if len(points) else None

    def nearest(self, queries: np.ndarray, frame: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """For each query, the `k` nearest points of its frame and their distances; -1 and infinity past the last.

        >>> finder = Finder(np.array([[0.0, 0], [0, 3], [0, 1]]), np.array([0, 0, 1]))
        >>> finder.nearest(np.array([[0, 2]]), np.zeros(1), 3)
        (array([[ 1,  0, -1]]), array([[ 1.,  2., inf]]))
        """
        if self.tree is None or not len(queries):
            return np.full((len(queries), k), -1), np.full((len(queries), k), np.inf)
        within_frame = _APART / 2
        places = np.column_stack([frame * _APART, queries])
        distance, index = self.tree.query(places, k, distance_upper_bound=within_frame)
        distance = distance.reshape(-1, k)
        index = index.reshape(-1, k).astype(np.int64)
        found = distance < within_frame
        return np.where(found, index, -1), np.where(found, distance, np.inf)

    def around(self, k: int) -> tuple[np.ndarray, np.ndarray]:
        """As `nearest`, for each point among the other points."""
        index, distance = self.nearest(self.points, self.frame, k + 1)
        # A point that coincides with another need not come first in its own list.
        own = np.arange(len(index))[:, None]
        return np.where(index[:, 1:] == own, index[:, :1], index[:, 1:]), distance[:, 1:]


def norm(vectors: np.ndarray) -> np.ndarray:
    """The lengths along the last axis."""
    return np.sqrt(dot(vectors, vectors))


def dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The scalar products along the last axis. It is short, so a loop over it is faster than `np.einsum`.

    >>> dot(np.array([[1, 2], [0, 1]]), np.array([3, 4]))
    array([11,  4])
    """
    products = first[..., 0] * second[..., 0]
    for axis in range(1, first.shape[-1]):
        products += first[..., axis] * second[..., axis]
    return products


def local_mean(values: np.ndarray, known: np.ndarray, neighbour: np.ndarray) -> np.ndarray:
    """The mean of the `known` vectors among each row of neighbours; 0 where there is none."""
    # A last column counts the known vectors, and a last row of zeros stands for the neighbour -1.
    padded = np.zeros((len(values) + 1, values.shape[1] + 1), np.float32)
    padded[:-1][known] = np.column_stack([values[known], np.ones(np.count_nonzero(known))])
    sums = np.add.reduce(padded.take(neighbour.T, axis=0))
    return sums[:, :-1] / np.maximum(sums[:, -1:], 1)
