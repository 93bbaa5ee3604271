"""Handing a `Program` to HiGHS, or through PuLP to another solver."""

import math
import tempfile
import time
import warnings
from typing import Any, Literal, NamedTuple

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.solve.program import Program

LONGEST_LIMIT = 2_000_000  # seconds; GLPK counts milliseconds in 32 bits
EARLY_STOP = 0.9  # a solver that gives up after this share of its time has run out of it


class Answer(NamedTuple):
    """A solver's values. Unless they are `optimal`, its time ran out, and they may be invalid or missing."""

    x: np.ndarray
    optimal: bool


def failure(solver: str, cause: str) -> InputError:
    """The refusal for a solver that fails for another reason than the time limit."""
    remedy = "try --solver cbc" if solver == "highs" else "check its installation and licence, or leave --solver out"
    return InputError(f"the solver {solver} failed ({cause}); {remedy}")


def run_highs(program: Program, start: np.ndarray | None, seconds: float) -> Answer:
    """Solve the relaxation or, from a valid `start`, the program in whole numbers."""
    import highspy

    whole = start is not None
    settings: dict[str, Any] = {"output_flag": False, "threads": 1, "time_limit": float(seconds), "mip_rel_gap": 0.0}
    if whole:
        settings["mip_heuristic_run_feasibility_jump"] = False
    else:
        settings["presolve"] = "off"
    highs: Any = highspy.Highs()
    for option, value in settings.items():
        highs.setOptionValue(option, value)

    columns = len(program.cost)
    rows = len(program.limit)
    by_column = np.argsort(program.column, kind="stable")
    column_starts = np.searchsorted(program.column[by_column], np.arange(columns)).astype(np.int32)
    sizes = columns, rows, len(by_column)
    form = int(highspy.MatrixFormat.kColwise), int(highspy.ObjSense.kMinimize)
    objective = 0.0, program.cost.astype(float)
    column_bounds = np.zeros(columns), program.most.astype(float)
    row_bounds = np.full(rows, -np.inf), program.limit.astype(float)
    matrix = column_starts, program.row[by_column].astype(np.int32), program.value[by_column].astype(float)
    integrality = np.full(columns, whole, np.int32)
    highs.passModel(*sizes, *form, *objective, *column_bounds, *row_bounds, *matrix, integrality)
    if start is not None:
        highs.setSolution(columns, np.arange(columns, dtype=np.int32), start.astype(float))

    highs.run()
    status = highs.getModelStatus()
    if status not in (highspy.HighsModelStatus.kOptimal, highspy.HighsModelStatus.kTimeLimit):
        raise failure("highs", highs.modelStatusToString(status))
    return Answer(np.array(highs.getSolution().col_value), status == highspy.HighsModelStatus.kOptimal)


def pulp_name(name: str) -> str:
    """What PuLP calls the installed solver that a user calls `name`."""
    import pulp

    spoken = name.lower()
    wanted = ("coin_cmd",) if spoken == "cbc" else (spoken, f"{spoken}_cmd")
    with warnings.catch_warnings(action="ignore"):
        for known in pulp.listSolvers():
            if known.lower() in wanted and pulp.getSolver(known, msg=False).available():
                return str(known)
    raise InputError(f"--solver {name}: PuLP finds no such solver here; install it, or use the default, highs")


def run_pulp(program: Program, whole: bool, seconds: float, name: str) -> Answer:
    """Solve the relaxation, or the program in `whole` numbers, with the solver that PuLP calls `name`."""
    import pulp

    limit = math.ceil(min(seconds, LONGEST_LIMIT))  # some solvers take whole seconds only
    with warnings.catch_warnings(action="ignore"), tempfile.TemporaryDirectory() as scratch:
        problem, variables = _pulp_problem(program, whole)
        solver: Any = pulp.getSolver(name, msg=False, timeLimit=limit)
        solver.tmpDir = scratch  # PuLP leaves some of its files behind
        began = time.monotonic()
        try:
            outcome = problem.solve(solver)
        except Exception as error:  # each solver's library has errors of its own, as for a missing licence
            raise failure(name, f"{type(error).__name__}: {error}") from error
        spent = time.monotonic() - began

    # Not every solver says that its time ran out, and some say "optimal" of the best values that they found in time.
    proven = outcome.status == pulp.LpSolveStatus.Optimal and spent < limit
    is_out_of_time = outcome.status == pulp.LpSolveStatus.TimeLimit or spent >= EARLY_STOP * limit
    if not (proven or is_out_of_time or (whole and outcome.has_solution)):
        raise failure(name, outcome.status.name)
    return Answer(np.array([variable.value() or 0.0 for variable in variables]), proven)


def _pulp_problem(program: Program, whole: bool) -> tuple[Any, list[Any]]:
    import pulp

    problem = pulp.LpProblem("cellpipe", pulp.LpMinimize)
    category: Literal["Integer", "Continuous"] = "Integer" if whole else "Continuous"
    variables = [problem.add_variable(f"x{i}", 0, most, category) for i, most in enumerate(program.most.tolist())]
    problem += pulp.lpSum(cost * variable for cost, variable in zip(program.cost.tolist(), variables))
    terms: list[list[Any]] = [[] for _ in program.limit]
    for row, column, value in zip(program.row.tolist(), program.column.tolist(), program.value.tolist()):
        terms[row].append(value * variables[column])
    for row_terms, limit in zip(terms, program.limit.tolist()):
        if row_terms:
            problem += pulp.lpSum(row_terms) <= limit
    return problem, variables
