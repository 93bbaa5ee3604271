"""An integer program as sparse arrays."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cellpipe.base.groups import components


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

    def split(self) -> Iterator[tuple[np.ndarray, "Program"]]:
        """Each block's columns and its program, from the smallest."""
        block = self.blocks()
        numbers, sizes = np.unique(block, return_counts=True)
        for number in numbers[np.argsort(sizes, kind="stable")]:
            yield np.flatnonzero(block == number), self.part(block == number, np.zeros(len(block)))

    def retreat(self, x: np.ndarray, safe: np.ndarray) -> np.ndarray:
        """Round `x`, then put the columns of violated rows back to a valid solution `safe` until none is left."""
        x = np.rint(x).astype(int)
        while len(columns := self.column[(self.load(x) > self.limit + 1e-6)[self.row]]):
            x[columns] = safe[columns]
        return x
