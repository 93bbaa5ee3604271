"""Small fully connected networks, and the log-odds that they give."""

from dataclasses import dataclass

import numpy as np

SURE = 9.0  # log-odds are cut off here, at one error in 8,000: no training set supports more
BATCH = 2048  # rows that pass the layers together, so that their activations stay in the processor's cache


def chance(log_odds: np.ndarray) -> np.ndarray:
    """The probability that has these log-odds."""
    return 1 / (1 + np.exp(-log_odds))


def forward(layers: list[np.ndarray], table: np.ndarray) -> np.ndarray:
    """Log-odds for each row of features, with a column for each output.

    A layer's last row is its bias, and ReLU lies between layers.

    Examples
    --------
    >>> forward([np.array([[2.0], [1.0]])], np.array([[0.5], [100.0]]))
    array([[2.],
           [9.]], dtype=float32)
    """
    log_odds = np.empty((len(table), layers[-1].shape[1]), np.float32)
    for start in range(0, len(table), BATCH):
        values = table[start : start + BATCH]
        for depth, layer in enumerate(layers):
            if depth:
                np.maximum(values, 0, out=values)
            values = values @ layer[:-1]
            values += layer[-1]
        log_odds[start : start + BATCH] = values
    return np.clip(log_odds, -SURE, SURE, out=log_odds)


@dataclass(frozen=True, eq=False)
class Network:
    """The names of the features that it reads, in the order of its first layer's rows, and its layers."""

    features: tuple[str, ...]
    layers: list[np.ndarray]
