"""An integer program as sparse arrays."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cellpipe.base.groups import components

TOLERANCE = 1e-6  # by which a row may pass its limit, or a value differ from a whole number; solvers round


@dataclass(frozen=True, eq=False)
class Program:
    """Minimise ``cost @ x`` over whole x with ``0 <= x <= most`` and ``A @ x <= limit``.

    Attributes
    ----------
    cost, most : one value for each column.
    row, column, value : the entries of the sparse matrix, ``A[row, column] = value``.
    limit : one value for each row.

    Examples
    --------
    Two columns that cannot both be chosen:

    >>> program = Program(np.array([-1.0, -2]), np.ones(2), np.array([0, 0]), np.array([0, 1]), np.ones(2), np.ones(1))
    >>> program.allows(np.array([0, 1])), program.allows(np.array([1, 1]))
    (True, False)
    """

    cost: np.ndarray
    most: np.ndarray
    row: np.ndarray
    column: np.ndarray
    value: np.ndarray
    limit: np.ndarray

    def load(self, x: np.ndarray) -> np.ndarray:
        """``A @ x``."""
        return np.bincount(self.row, self.value * x[self.column], len(self.limit))

    def allows(self, x: np.ndarray, tolerance: float = TOLERANCE) -> bool:
        """Whether `x` keeps its bounds and the limits of all rows."""
        within_bounds = (x >= -tolerance).all() and (x <= self.most + tolerance).all()
        return bool(within_bounds and (self.load(x) <= self.limit + tolerance).all())

    def columns_with(self, entries: np.ndarray) -> np.ndarray:
        """Mark the columns that have one of the marked entries."""
        return np.bincount(self.column[entries], minlength=len(self.cost)) > 0

    def rows_with(self, entries: np.ndarray) -> np.ndarray:
        """Mark the rows that have one of the marked entries."""
        return np.bincount(self.row[entries], minlength=len(self.limit)) > 0

    def part(self, free: np.ndarray, x: np.ndarray | float = 0) -> "Program":
        """The program over the columns marked `free`, with the others held at `x`. Rows that they lack are dropped."""
        limit = self.limit - self.load(np.where(free, 0, x))
        entries = free[self.column]
        used = self.rows_with(entries)
        row = (np.cumsum(used) - 1)[self.row[entries]]
        column = (np.cumsum(free) - 1)[self.column[entries]]
        return Program(self.cost[free], self.most[free], row, column, self.value[entries], limit[used])

    def blocks(self) -> np.ndarray:
        """A number for each column. Columns with different numbers do not affect each other."""
        columns = len(self.cost)
        return components(self.column, self.row + columns, columns + len(self.limit))[:columns]

    def split(self) -> Iterator[tuple[np.ndarray, "Program"]]:
        """Each block's columns and its program, from the smallest."""
        block = self.blocks()
        numbers, sizes = np.unique(block, return_counts=True)
        for number in numbers[np.argsort(sizes, kind="stable")]:
            yield np.flatnonzero(block == number), self.part(block == number)

    def cheaper(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        """The cheaper of two valid solutions, block by block; `one` where they cost the same."""
        block = self.blocks()
        saving = np.bincount(block, self.cost * one - self.cost * other)
        return np.where(saving[block] > TOLERANCE, other, one)

    def retreat(self, x: np.ndarray, safe: np.ndarray) -> np.ndarray:
        """Round `x`, then put the columns of violated rows back to a valid solution `safe` until none is left."""
        x = np.rint(x).astype(int)
        while (violated := self.load(x) > self.limit + TOLERANCE).any():
            columns = self.column[violated[self.row]]
            x[columns] = safe[columns]
        return x
