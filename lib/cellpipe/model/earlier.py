"""A result as it was before a person edited its masks."""

from dataclasses import dataclass, field

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.base.groups import expand
from cellpipe.model.corrections import Correction
from cellpipe.model.grid import Grid
from cellpipe.model.lineage import Lineage
from cellpipe.model.objects import Objects
from cellpipe.model.sequence import Sequence
from cellpipe.model.track_table import lineage_of, violations


@dataclass(frozen=True, eq=False)
class Earlier:
    """What is known of a result's objects once their masks have been painted over. A `place` may be NaN."""

    grid: Grid
    frame: np.ndarray
    label: np.ndarray
    place: np.ndarray
    lineage: Lineage | None
    columns: dict[str, np.ndarray] = field(default_factory=dict)
    aside: dict[str, Objects] = field(default_factory=dict)
    corrections: tuple[Correction, ...] = ()
    history: tuple[str, ...] = ()

    @classmethod
    def of(cls, result: Sequence) -> "Earlier":
        objects = result.objects
        known = (result.grid, objects.frame, result.labels, result.place, result.lineage, objects.columns)
        return cls(*known, result.aside, result.corrections, result.history)

    @classmethod
    def of_table(cls, grid: Grid, table: np.ndarray) -> "Earlier":
        """From the challenge's rows (label, first frame, last frame, parent) alone."""
        first = np.searchsorted(grid.numbers, table[:, 1])
        stop = np.searchsorted(grid.numbers, table[:, 2], "right")
        frame, row = expand(first, np.maximum(stop - first, 0))
        order = np.argsort(frame, kind="stable")
        label = table[row[order], 0]
        if fault := next(violations(table, label, frame[order], grid.numbers), None):
            raise InputError(f"{fault}; mend the track file")
        return cls(grid, frame[order], label, np.full((len(label), grid.ndim), np.nan), lineage_of(table, label))

    @classmethod
    def without_objects(cls, grid: Grid) -> "Earlier":
        return cls(grid, np.zeros(0, int), np.zeros(0, int), np.zeros((0, grid.ndim)), None)
