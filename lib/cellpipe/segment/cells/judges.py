"""Two small networks over named features: whether two regions are one cell, and whether a region is a cell.

recipes/fit_judges.py fits them, on the images that the large network learnt from.
"""

import json
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from cellpipe.segment.cells.predict import chance_of
from cellpipe.segment.cells.regions import Features


class Judge(NamedTuple):
    """One hidden layer of hyperbolic tangents. `weights` has a row for each feature; the last of `output` is a bias."""

    weights: dict[str, list[float]]
    biases: list[float]
    output: list[float]

    def __call__(self, features: Features) -> np.ndarray:
        """The chance for each row."""
        table = np.column_stack([features[name] for name in self.weights])
        hidden = np.tanh(table @ np.array(list(self.weights.values())) + self.biases)
        return chance_of(hidden @ self.output[:-1] + self.output[-1])


@cache
def shipped_judges() -> dict[str, Judge]:
    """Those called "one_cell" and "cell"."""
    stored = json.loads(files("cellpipe.segment.cells").joinpath("judges.json").read_text())
    return {name: Judge(**parts) for name, parts in stored.items()}
