"""Laying out lineage trees, and the colours of cells."""

import numpy as np

from cellpipe.base.groups import roots
from cellpipe.model import Lineage, Sequence

GOLDEN_ANGLE = 137.508  # degrees from one cell's hue to the next: no two near in number look alike
PRIMARY_HUES = np.array([0, 120, 240])  # red, green and blue


def rows(lineage: Lineage) -> np.ndarray:
    """Each track's row. Leaves have whole rows, the largest family first, and a mother lies between her children.

    >>> rows(Lineage.from_parents(np.array([-1, 0, 0]), np.array([0, 1, 1])))
    array([0.5, 0. , 1. ])
    """
    tracks = lineage.tracks
    family_size = np.bincount(roots(tracks.parent), tracks.length, len(tracks))
    founders: list[int] = []
    children: list[list[int]] = [[] for _ in range(len(tracks))]
    for track in np.argsort(-family_size, kind="stable").tolist():
        parent = tracks.parent[track]
        (founders if parent < 0 else children[parent]).append(track)

    mothers_first = []
    waiting = founders[::-1]
    while waiting:
        track = waiting.pop()
        mothers_first.append(track)
        waiting += children[track][::-1]

    row = np.zeros(len(tracks))
    leaves = [track for track in mothers_first if not children[track]]
    row[leaves] = np.arange(len(leaves))
    for track in reversed(mothers_first):
        if children[track]:
            row[track] = (row[children[track][0]] + row[children[track][-1]]) / 2
    return row


def hues(sequence: Sequence) -> np.ndarray:
    """Each object's hue in degrees. A cell keeps it until it divides; without a lineage, a label does."""
    cell = sequence.lineage.cell if sequence.lineage else sequence.labels
    _, number = np.unique(cell, return_inverse=True)
    return (number * GOLDEN_ANGLE % 360).astype(int)


def colours(hue: np.ndarray, light: float) -> np.ndarray:
    """Rows of red, green and blue from 0 to 1, in which the weakest is `light`.

    >>> colours(np.array([0, 180]), 0.25)
    array([[1.  , 0.25, 0.25],
           [0.25, 1.  , 1.  ]])
    """
    degrees_away = np.abs((hue[:, None] - PRIMARY_HUES + 180) % 360 - 180)
    strength = np.clip(2 - degrees_away / 60, 0, 1)  # full within 60 degrees of a primary, and gone at 120
    return light + (1 - light) * strength
