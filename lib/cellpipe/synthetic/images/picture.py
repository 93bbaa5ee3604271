"""A still image with the truth about its cells."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Picture:
    """One plane of cells.

    Attributes
    ----------
    planes : the light, as (plane, y, x): this plane and, in 3D, one above and one below it. A typical cell differs
        from the background by about 1.
    labels : a number from 1 for each cell in this plane, 0 for the background, and -1 where it is not known.
    diameter : of the typical cell, in pixels.
    centrality : for each label from 0, the size of the cell's section in this plane over that of its largest.
        None stands for 1, as in 2D.
    glows : whether the cells give light themselves, so that their brightness brings shot noise.
    faintest : how much the dimmest cells that must stay visible differ from the background.
    """

    planes: np.ndarray
    labels: np.ndarray
    diameter: float
    centrality: np.ndarray | None = None
    glows: bool = True
    faintest: float = 1.0
