"""How raw quantities are squeezed into the range of a few units in which networks learn well.

These numbers are part of the features' meaning: a fitted model relies on them. A feature with another one is a new
feature, and needs a new name.
"""

import numpy as np

LOG_ODDS_UNIT = 4  # log-odds run from -9 to 9

# A floor is added before the logarithm. Differences below it are noise, and are flattened.
RATIO_FLOOR = 0.02  # of a ratio that is seldom near 0
STEP_FLOOR = 0.3  # in typical steps
RADIUS_FLOOR = 0.1  # in radii
STRETCH_FLOOR = 0.03  # of a difference between stretch tensors, which is at most about 1
MASS_FLOOR = 0.2  # in an object's own areas
SEPARATION_FLOOR = 0.2  # of a distance between two objects over an earlier one

TINY_DISTANCE = 0.1  # voxel widths, added to a distance that divides, as two centres may coincide


def soft_log(values: np.ndarray, floor: float = RATIO_FLOOR) -> np.ndarray:
    """A logarithm for ratios that may be 0, in single precision."""
    return np.log(values.astype(np.float32) + np.float32(floor))


def scaled(log_odds: np.ndarray) -> np.ndarray:
    """Log-odds as a feature."""
    return log_odds / LOG_ODDS_UNIT


def log_frames(frames: np.ndarray, most: int) -> np.ndarray:
    """A duration as a feature. Past `most` frames all are alike, so that a movie's length does not matter."""
    return np.log1p(np.minimum(frames, most))
