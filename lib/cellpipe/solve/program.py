"""An integer program as sparse arrays."""

from dataclasses import dataclass

import numpy as np

from cellpipe.groups import components


@dataclass(frozen=True, eq=False)
class Program:
    """Minimise ``cost @ x`` over whole x with ``0 <= x <= most`` and ``A @ x <= limit``; A[row, column] = value."""

    cost: np.ndarray
    most: np.ndarray
    row: np.ndarray
    column: np.ndarray
    value: np.ndarray
    limit: np.ndarray

    def load(self, x: np.ndarray) -> np.ndarray:
        """``A @ x``."""
        return np.bincount(self.row, self.value * x[self.column], len(self.limit))

    def allows(self, x: np.ndarray) -> bool:
        return bool((x >= 0).all() and (x <= self.most).all() and (self.load(x) <= self.limit + 1e-6).all())

    def part(self, free: np.ndarray, x: np.ndarray) -> "Program":
        """The program over the columns marked `free`, with the others held at `x`."""
        limit = self.limit - self.load(np.where(free, 0, x))
        entries = free[self.column]
        used = np.bincount(self.row[entries], minlength=len(limit)) > 0
        row, column = (np.cumsum(used) - 1)[self.row[entries]], (np.cumsum(free) - 1)[self.column[entries]]
        return Program(self.cost[free], self.most[free], row, column, self.value[entries], limit[used])

    def blocks(self) -> np.ndarray:
        """A number for each column. Columns with different numbers do not affect each other."""
        size = len(self.cost)
        return components(self.column, self.row + size, size + len(self.limit))[:size]
