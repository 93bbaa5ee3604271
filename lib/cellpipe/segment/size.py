"""How large a predicted cell is, when the frame may have cut it."""

import numpy as np


def size_weights(pixels: np.ndarray, shape: tuple[int, ...], smallest: int) -> np.ndarray:
    """What each of the flat `pixels` adds to its cell's size.

    A cell that meets a side in y or x is taken to go on beyond it, by the width of the `smallest` cell.

    >>> size_weights(np.array([0, 4]), (3, 3), 16)
    array([5., 1.])
    """
    *_, y, x = np.unravel_index(pixels, shape)
    at_a_side = (y == 0) | (x == 0) | (y == shape[-2] - 1) | (x == shape[-1] - 1)
    return 1 + at_a_side * smallest ** (1 / len(shape))
