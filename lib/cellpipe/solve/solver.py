"""Solving a `Program`: the relaxation first, and branching only where it is fractional."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from cellpipe.base.parallel import ordered_map
from cellpipe.solve.backends import Answer, failure, pulp_name, run_highs, run_pulp
from cellpipe.solve.program import TOLERANCE, Program

LARGEST_BLOCK = 2000  # columns; branching on more can take hours, and gains next to nothing over the relaxation
NEIGHBOURHOOD = 2  # rows from a fractional column, within which a larger block is branched
PRINTED_TOLERANCE = 1e-3  # of an answer's validity; some solvers hand their values over as text with few digits


@dataclass
class Solver:
    """A solver and its time budget. One that fails for another reason than time raises an `InputError`.

    Attributes
    ----------
    name : "highs", or a solver that PuLP can run, such as "cbc", "glpk" or "gurobi".
    seconds : what is left of the budget, over all programs.
    timed_out : whether some answer was valid but not proven the best.
    """

    name: str = "highs"
    seconds: float = math.inf
    timed_out: bool = field(default=False, init=False)

    def __post_init__(self) -> None:
        self._pulp_name = None if self.name.lower() == "highs" else pulp_name(self.name)

    def minimise(self, program: Program, repair: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """The best x. It is exact unless fractional values fall in a block of more than `LARGEST_BLOCK` columns.

        Parameters
        ----------
        program : must have a solution.
        repair : turns a fractional x into a valid one, which is the answer if time runs out.
        """
        if not len(program.cost):
            return np.zeros(0, int)
        relaxed = self._run(program, None)
        if relaxed is None:
            return repair(np.zeros(len(program.cost)))
        x = np.rint(relaxed).astype(int)
        fractional = np.abs(relaxed - x) > TOLERANCE
        if not fractional.any():
            return x

        block = program.blocks()
        hard = np.isin(block, block[fractional])
        x[hard] = repair(relaxed)[hard]
        branched = hard.copy()
        branched[hard] = _manageable(program.part(hard, x), fractional[hard])
        x[branched] = self._branch(program.part(branched, x), x[branched])
        return x

    def _branch(self, program: Program, x: np.ndarray) -> np.ndarray:
        """Improve a valid `x` in place, block by block."""
        for columns, block in program.split():
            found = self._run(block, x[columns])
            if found is not None and block.cost @ found <= block.cost @ x[columns] + 1e-9:
                x[columns] = np.rint(found)
        return x

    def _run(self, program: Program, start: np.ndarray | None) -> np.ndarray | None:
        """The relaxation's optimum or, given a valid `start`, the best whole x found; None if time ran out first."""
        if self.seconds <= 0:
            self.timed_out = True
            return None
        whole = start is not None

        def work(_: None) -> Answer:
            if self._pulp_name is None:
                return run_highs(program, start, self.seconds)
            return run_pulp(program, whole, self.seconds, self._pulp_name)

        began = time.monotonic()
        (answer,) = ordered_map(work, [None], 1)  # on another thread, so that Ctrl-C reaches this one
        self.seconds -= time.monotonic() - began

        x = np.rint(answer.x) if whole else answer.x
        valid = len(x) == len(program.cost) and program.allows(x, PRINTED_TOLERANCE)
        if answer.optimal and not valid:
            raise failure(self.name, "its answer breaks the constraints")
        if not answer.optimal:
            self.timed_out = True
        return answer.x if answer.optimal or (whole and valid) else None


def _manageable(program: Program, fractional: np.ndarray) -> np.ndarray:
    """The columns to branch on: whole blocks where they are small, else those ever nearer to fractional ones."""
    rings = [fractional]
    for _ in range(NEIGHBOURHOOD):
        touched_rows = program.rows_with(rings[-1][program.column])
        rings.append(program.columns_with(touched_rows[program.row]))
    everything = np.ones(len(fractional), bool)

    branched = ~everything
    too_large = everything
    for ring in (everything, *reversed(rings)):
        too_large = too_large & ring
        block = program.part(too_large).blocks()
        small = np.flatnonzero(too_large)[np.bincount(block)[block] <= LARGEST_BLOCK]
        branched[small] = True
        too_large[small] = False
    return branched
