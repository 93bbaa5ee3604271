"""Solving a `Program`: the relaxation first, and branching only where it is fractional."""

import math
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.base.parallel import ordered_map
from cellpipe.solve.program import Program

LARGEST_BLOCK = 2000  # columns; branching on more can take hours, and gains next to nothing over the relaxation


@dataclass
class Solver:
    """A solver and its time budget.

    Attributes
    ----------
    name : "highs", or a solver that PuLP can run, such as "cbc" or "gurobi".
    seconds : what is left of the budget, over all programs.
    timed_out : whether some answer was valid but not proven the best.
    """

    name: str = "highs"
    seconds: float = math.inf
    timed_out: bool = field(default=False, init=False)

    def __post_init__(self) -> None:
        self._pulp_name = None if self.name.lower() == "highs" else _pulp_name(self.name)

    def minimise(self, program: Program, repair: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """The best x. `repair` turns a fractional x into a valid one, which is the answer if time runs out.

        It is exact unless fractional values fall in a block of more than `LARGEST_BLOCK` columns.
        """
        if not len(program.cost):
            return np.zeros(0, int)
        relaxed = self._run(program, None)
        if relaxed is None:
            return repair(np.zeros(len(program.cost)))
        x = np.rint(relaxed).astype(int)
        if not (fractional := np.abs(relaxed - x) > 1e-6).any():
            return x
        block = program.blocks()
        hard = np.isin(block, block[fractional])
        rest, valid = program.part(hard, x), repair(relaxed)[hard]
        free = _manageable(rest, fractional[hard])
        rest, some = rest.part(free, valid), valid[free]
        for columns, part in rest.split():
            found = self._run(part, some[columns])
            if found is not None and part.cost @ found <= part.cost @ some[columns] + 1e-9:
                some[columns] = np.rint(found)
        valid[free] = some
        x[hard] = valid
        return x

    def _run(self, program: Program, start: np.ndarray | None) -> np.ndarray | None:
        """The relaxation's optimum or, given a valid `start`, the best whole x found; None if time ran out first."""
        if self.seconds <= 0:
            self.timed_out = True
            return None
        began = time.monotonic()

        def work(_: None) -> tuple[np.ndarray, bool]:
            if self._pulp_name is None:
                return _highs(program, start, self.seconds)
            return _pulp(program, start is not None, self.seconds, self._pulp_name)

        ((x, optimal),) = ordered_map(work, [None], 1)
        self.seconds -= time.monotonic() - began
        self.timed_out |= not optimal
        usable = optimal or (start is not None and len(x) == len(start) and program.allows(np.rint(x)))
        return x if usable else None


def _manageable(program: Program, fractional: np.ndarray) -> np.ndarray:
    """The columns to branch on: whole blocks where they are small, else those ever nearer to fractional ones."""
    rings = [fractional]
    for _ in range(2):
        rows = np.bincount(program.row, rings[-1][program.column], len(program.limit)) > 0
        rings.append(np.bincount(program.column, rows[program.row], len(fractional)) > 0)
    free, left = np.zeros(len(fractional), bool), np.ones(len(fractional), bool)
    for ring in (left.copy(), *rings[::-1]):
        ids = np.flatnonzero(left & ring)
        block = program.part(left & ring, np.zeros(len(left))).blocks()
        small = np.bincount(block)[block] <= LARGEST_BLOCK
        free[ids[small]], left = True, left & ring
        left[ids[small]] = False
    return free


def _highs(program: Program, start: np.ndarray | None, seconds: float) -> tuple[np.ndarray, bool]:
    import highspy

    highs, size, rows = highspy.Highs(), len(program.cost), len(program.limit)
    settings: dict[str, Any] = {"output_flag": False, "threads": 1, "time_limit": float(seconds), "mip_rel_gap": 0.0}
    settings |= {"presolve": "off"} if start is None else {"mip_heuristic_run_feasibility_jump": False}
    for option, value in settings.items():
        highs.setOptionValue(option, value)
    order = np.argsort(program.column, kind="stable")
    first = np.searchsorted(program.column[order], np.arange(size)).astype(np.int32)
    model: list[Any] = [
        size,
        rows,
        len(order),
        int(highspy.MatrixFormat.kColwise),
        int(highspy.ObjSense.kMinimize),
        0.0,
    ]
    model += [program.cost.astype(float), np.zeros(size), program.most.astype(float)]
    model += [np.full(rows, -np.inf), program.limit.astype(float)]
    model += [first, program.row[order].astype(np.int32), program.value[order].astype(float)]
    model.append(np.full(size, start is not None, np.int32))
    highs.passModel(*model)
    if start is not None:
        highs.setSolution(size, np.arange(size, dtype=np.int32), start.astype(float))
    highs.run()
    return np.array(highs.getSolution().col_value), highs.getModelStatus() == highspy.HighsModelStatus.kOptimal


def _pulp_name(name: str) -> str:
    import pulp

    wanted = {"cbc": ("coin_cmd", "pulp_cbc_cmd")}.get(name.lower(), (name.lower(), f"{name.lower()}_cmd"))
    with warnings.catch_warnings(action="ignore"):
        for known in pulp.listSolvers():
            if known.lower() in wanted and pulp.getSolver(known, msg=False).available():
                return str(known)
    raise InputError(f"--solver {name}: PuLP finds no such solver here; install it, or use the default, highs")


def _pulp(program: Program, whole: bool, seconds: float, name: str) -> tuple[np.ndarray, bool]:
    import pulp

    with warnings.catch_warnings(action="ignore"):
        problem, kind = pulp.LpProblem("cellpipe", pulp.LpMinimize), "Integer" if whole else "Continuous"
        x = [problem.add_variable(f"x{i}", 0, most, kind) for i, most in enumerate(program.most.tolist())]
        problem += pulp.lpSum(cost * variable for cost, variable in zip(program.cost.tolist(), x))
        terms: list[list[Any]] = [[] for _ in program.limit]
        for row, column, value in zip(program.row.tolist(), program.column.tolist(), program.value.tolist()):
            terms[row].append(value * x[column])
        for row_terms, limit in zip(terms, program.limit.tolist()):
            if row_terms:
                problem += pulp.lpSum(row_terms) <= limit
        began = time.monotonic()
        problem.solve(pulp.getSolver(name, msg=False, timeLimit=None if math.isinf(seconds) else seconds))
    values = [variable.value() for variable in x]
    return np.array([value or 0.0 for value in values]), time.monotonic() - began < seconds
