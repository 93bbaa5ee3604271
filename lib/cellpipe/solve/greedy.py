"""Valid packings that need no solver: for rounding a relaxation, and for when the time has run out."""

import numpy as np

from cellpipe.base.groups import best, rival
from cellpipe.solve.program import Program

BIDDING_ROUNDS = 12  # each carries word of a rival one row further; more gain little


def rounded(program: Program, x: np.ndarray) -> np.ndarray:
    """A valid choice near a fractional `x`: its lenders, then takers by their share in `x` and then by gain."""
    share = np.round(x, 3)
    return _greedy(program, _lenders(program, x > 0.5), np.lexsort((-program.cost, share)))


def without_solver(program: Program) -> np.ndarray:
    """A good valid choice in a few passes over the program, at least as cheap as greedy linking in every block.

    Greedy linking takes the columns with the fewest rows first, which are the moves, by their gain. Going by gain
    alone would be far worse: a division fills three rows and so outbids any one move, though not the two it blocks.
    """
    lenders = _lenders(program, program.cost < 0)
    places = np.bincount(program.column, minlength=len(program.cost))
    moves_first = _greedy(program, lenders, np.lexsort((-program.cost, -places)))
    by_margin = _greedy(program, lenders, np.argsort(_margins(program), kind="stable"))
    return program.cheaper(moves_first, by_margin)


def _margins(program: Program) -> np.ndarray:
    """What each taker gains beyond the rivals that it would push out, by max-product belief propagation.

        bid[column, row]   = gain[column] - the sum of price[column, other row]
        price[column, row] = the highest bid[other column, row], and at least 0

    Prices move half way in each round, or they would swing.
    """
    takes = program.value > 0
    row = program.row[takes]
    column = program.column[takes]
    price = np.zeros(len(row))
    margin = -program.cost
    for _ in range(BIDDING_ROUNDS):
        bid = margin[column] + price
        price = (price + rival(row, bid, len(program.limit), 0.0)) / 2
        margin = -program.cost - np.bincount(column, price, len(program.cost))
    return margin


def _lenders(program: Program, wanted: np.ndarray) -> np.ndarray:
    """The `wanted` lenders, and the cheapest others for rows that required columns have overfilled."""
    lends = program.value < 0
    chosen = wanted & program.columns_with(lends)
    while (offers := lends & ~chosen[program.column] & (program.load(chosen) > program.limit)[program.row]).any():
        column = program.column[offers]
        cheapest = best(program.row[offers], -program.cost[column], len(program.limit))
        chosen[column[cheapest[cheapest >= 0]]] = True
    return chosen


def _greedy(program: Program, lenders: np.ndarray, order: np.ndarray) -> np.ndarray:
    """The `lenders`, and each gainful taker that still fits when its turn comes. The last in `order` goes first.

    All takers that lead in each of their rows are taken at once.
    """
    merit = np.argsort(order)
    chosen = lenders.copy()
    gainful = ~program.columns_with(program.value < 0) & (program.cost < 0)
    waiting = np.flatnonzero(gainful)
    rest = program.part(gainful, chosen)
    while len(waiting):
        fits = ~rest.columns_with(rest.limit[rest.row] < 1)
        leading_entry = best(rest.row, np.where(fits, merit[waiting], -1)[rest.column], len(rest.limit))
        beaten = rest.columns_with(rest.column[leading_entry[rest.row]] != rest.column)
        taken = fits & ~beaten
        chosen[waiting[taken]] = True
        rest = rest.part(fits & beaten, taken)
        waiting = waiting[fits & beaten]
    return chosen.astype(int)
