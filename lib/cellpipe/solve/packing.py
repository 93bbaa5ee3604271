"""Packing: choose columns that gain the most while they share no row.

Every column is 0 or 1, and either *takes* one place in each of its rows (+1) or *lends* one (-1).
"""

from dataclasses import replace

import numpy as np

from cellpipe.base.groups import best, largest, rival
from cellpipe.solve.program import Program
from cellpipe.solve.solver import Solver


def pack(program: Program, solver: Solver) -> np.ndarray:
    """Mark the best columns. Most are settled by two exact rules, and only the rest reach the solver."""
    chosen, undecided, rest = np.zeros(len(program.cost), bool), np.arange(len(program.cost)), program
    while len(undecided):
        sure, useless = _settled(rest)
        chosen[undecided[sure]] = True
        free = ~(sure | useless)
        undecided, rest = undecided[free], rest.part(free, sure)
        if free.mean() > 0.97:
            break
    chosen[undecided] = solver.minimise(rest, lambda x: _rounded(rest, x)) > 0
    return chosen


def _settled(program: Program) -> tuple[np.ndarray, np.ndarray]:
    """Columns that are in a best solution, and columns that it does without.

    A taker is in if it gains more than the best rival in each of its rows together, as it could push those out.
    A lender is out if it costs more than the takers it could make room for.
    """
    size, rows = len(program.cost), len(program.limit)
    takes = program.value > 0
    lender = np.bincount(program.column[~takes], minlength=size) > 0
    room = program.limit + np.bincount(program.row[~takes], minlength=rows)
    shut_out = np.bincount(program.column[takes & (room[program.row] < 1)], minlength=size) > 0
    useless = ~lender & (shut_out | (program.cost >= 0))
    live = takes & ~useless[program.column]
    row, column = program.row[live], program.column[live]
    gain = -program.cost[column]
    other = rival(row, gain, rows, 0.0)
    price = np.bincount(column, np.where(program.limit[row] >= 1, other, np.inf), size)
    sure = ~useless & (-program.cost > np.where(lender, 0, price))
    waiting = largest(row, np.where(program.limit[row] >= 1, np.minimum(gain, other), gain), rows, 0.0)
    worth = np.bincount(program.column[~takes], waiting[program.row[~takes]], size)
    return sure, useless | (lender & ~sure & (program.cost >= worth))


def _rounded(program: Program, x: np.ndarray) -> np.ndarray:
    """A valid choice near `x`: its lenders, then takers greedily, by their share in `x` and then by gain."""
    size = len(program.cost)
    lender = np.bincount(program.column[program.value < 0], minlength=size) > 0
    chosen, untried = lender & (x > 0.5), ~lender & (program.cost < 0)
    merit = np.argsort(np.lexsort((-program.cost, np.round(x, 3))))
    rest, ids = replace(program, most=np.ones(size)).part(untried, chosen), np.flatnonzero(untried)
    while len(ids):
        fits = np.bincount(rest.column[rest.limit[rest.row] < 1], minlength=len(ids)) == 0
        first = best(rest.row, np.where(fits, merit[ids], -1)[rest.column], len(rest.limit))
        beaten = np.bincount(rest.column[rest.column[first[rest.row]] != rest.column], minlength=len(ids)) > 0
        chosen[ids[fits & ~beaten]] = True
        rest, ids = rest.part(fits & beaten, fits & ~beaten), ids[fits & beaten]
    return chosen.astype(int)
