"""Packing: choose columns that gain the most while they share no row.

Every column is 0 or 1. It is a *taker*, which takes one place in each of its rows (+1), or a *lender*, which adds one
to each (-1). In tracking, a taker is a move or a division, and a lender is a further cell in a mask.
"""

import numpy as np

from cellpipe.base.groups import largest, rival
from cellpipe.solve.greedy import rounded, without_solver
from cellpipe.solve.program import Program
from cellpipe.solve.solver import Solver

LEAST_PROGRESS = 0.03  # the share of the open columns that a round of the rules must settle to be worth another


def pack(
    program: Program, solver: Solver, required: np.ndarray | None = None, forbidden: np.ndarray | None = None
) -> np.ndarray:
    """Mark the best columns. Most are settled by two exact rules, and only the rest reach the solver.

    Parameters
    ----------
    program : of takers and lenders. A column whose `most` is 0 is forbidden.
    solver : if its time runs out, the choice is still valid, and costs no more than greedy linking does.
    required, forbidden : mark the columns that must be chosen, and those that must not, whatever they cost.

    Raises
    ------
    ValueError
        If no choice holds all the required columns and none of the forbidden.

    Examples
    --------
    >>> rivals = Program(np.array([-1.0, -2]), np.ones(2), np.array([0, 0]), np.array([0, 1]), np.ones(2), np.ones(1))
    >>> pack(rivals, Solver())
    array([False,  True])
    >>> pack(rivals, Solver(), required=np.array([True, False]))
    array([ True, False])
    """
    allowed = program.most >= 1
    if forbidden is not None:
        allowed &= ~forbidden
    chosen = np.zeros(len(allowed), bool) if required is None else required.copy()
    free = allowed & ~chosen
    rest = program
    if not free.all() or (program.limit < 0).any():
        _check_possible(program, chosen, allowed)
        rest = program.part(free, chosen)

    undecided = np.flatnonzero(free)
    while len(undecided):
        sure, useless = _settled(rest)
        chosen[undecided[sure]] = True
        free = ~(sure | useless)
        undecided = undecided[free]
        rest = rest.part(free, sure)
        if free.mean() > 1 - LEAST_PROGRESS:
            break

    x = solver.minimise(rest, lambda relaxed: rounded(rest, relaxed))
    if solver.timed_out and len(undecided):
        x = rest.cheaper(without_solver(rest), x)
    chosen[undecided] = x > 0
    return chosen


def _check_possible(program: Program, required: np.ndarray, allowed: np.ndarray) -> None:
    lender = program.columns_with(program.value < 0)
    roomiest = required | (lender & allowed)
    if (required & ~allowed).any() or not program.allows(roomiest):
        raise ValueError("the required columns exclude each other, or are forbidden")


def _settled(program: Program) -> tuple[np.ndarray, np.ndarray]:
    """Columns that are in a best solution, and columns that it does without.

    A taker is in if it gains more than the best rival in each of its rows together, as it could push those out.
    A lender is out if it costs more than the takers it could make room for, and no row is overfull without it.
    """
    columns = len(program.cost)
    rows = len(program.limit)
    takes = program.value > 0
    lends = ~takes
    lender = program.columns_with(lends)

    most_room = program.limit + np.bincount(program.row[lends], minlength=rows)
    shut_out = program.columns_with(takes & (most_room[program.row] < 1))
    useless = ~lender & (shut_out | (program.cost >= 0))

    live = takes & ~useless[program.column]
    row = program.row[live]
    column = program.column[live]
    gain = -program.cost[column]
    has_room = program.limit[row] >= 1
    best_rival = rival(row, gain, rows, 0.0)
    price = np.bincount(column, np.where(has_room, best_rival, np.inf), columns)
    sure = ~useless & (-program.cost > np.where(lender, 0, price))

    best_waiting = largest(row, np.where(has_room, np.minimum(gain, best_rival), gain), rows, 0.0)
    best_waiting[program.limit < 0] = np.inf
    worth = np.bincount(program.column[lends], best_waiting[program.row[lends]], columns)
    return sure, useless | (lender & ~sure & (program.cost >= worth))
