"""Laying out lineage trees, and the colours of cells."""

import numpy as np

from cellpipe.base.groups import roots
from cellpipe.model import Lineage, Sequence


def rows(lineage: Lineage) -> np.ndarray:
    """Each track's row. Leaves have whole rows, the largest family first, and a mother lies between her children."""
    tracks = lineage.tracks
    children: list[list[int]] = [[] for _ in range(len(tracks) + 1)]
    weight = np.bincount(roots(tracks.parent), tracks.length, len(tracks))
    for track in np.argsort(-weight, kind="stable").tolist():
        children[tracks.parent[track]].append(track)
    row, leaves, order, waiting = np.zeros(len(tracks)), 0, [], children[-1][::-1]
    while waiting:
        order.append(track := waiting.pop())
        waiting += children[track][::-1]
        row[track], leaves = leaves, leaves + (not children[track])
    for track in reversed(order):
        if children[track]:
            row[track] = (row[children[track][0]] + row[children[track][-1]]) / 2
    return row


def hues(sequence: Sequence) -> np.ndarray:
    """Each object's hue in degrees. A cell keeps it until it divides."""
    cell = np.unique(sequence.lineage.cell, return_inverse=True)[1] if sequence.lineage else sequence.labels % 1000
    return (cell * 137.508 % 360).astype(int)


def colours(hue: np.ndarray, light: float) -> np.ndarray:
    """Rows of red, green and blue from 0 to 1, in which the weakest is `light`."""
    away = np.abs((hue[:, None] - np.array([0, 120, 240]) + 180) % 360 - 180)
    return light + (1 - light) * np.clip(2 - away / 60, 0, 1)
