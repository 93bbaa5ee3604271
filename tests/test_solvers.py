"""Matching and untangling against brute force."""

import itertools
import shutil
import signal
import subprocess
import sys

import numpy as np
import pulp
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cellpipe.base.errors import InputError
from cellpipe.link.graph import matching
from cellpipe.link.graph.matching import Events, choose
from cellpipe.link.graph.paper.untangle import Tangle, untangle
from cellpipe.solve import Program, Solver, pack

GLPK = pytest.param("glpk", marks=pytest.mark.skipif(not shutil.which("glpsol"), reason="glpk-utils is not installed"))


def random_matching(seed, clumps):
    rng, frame = np.random.default_rng(seed), np.repeat(np.arange(3), 3)
    events = []
    for leaving, entering, count in ((1, 1, 5), (1, 2, 3), (2, 1, 2), (1, 3, 1)):
        start = rng.integers(2, size=count)
        end = np.minimum(start + rng.integers(1, 3, count), 2)
        ends = [[3 * t + rng.permutation(3)[:n] for t in times] for times, n in ((start, leaving), (end, entering))]
        events.append(Events(*map(np.array, ends), rng.uniform(-1, 3, count).round(1)))
    extra = (rng.choice(9, 2), rng.uniform(-2, 2, 2)) if clumps else (np.zeros(0, int), np.zeros(0))
    return events, rng.uniform(0, 3, 9), rng.uniform(0, 3, 9), frame, extra


def total_cost(events, cells, appear, vanish):
    leaving, entering = (
        np.bincount(np.concatenate([[], *ids]).astype(int), minlength=9)
        for ids in ([e[0] for e in events], [e[1] for e in events])
    )
    if (leaving > cells).any() or (entering > cells).any():
        return np.inf
    return sum(event[2] for event in events) + appear @ (cells - entering) + vanish @ (cells - leaving)


def rows(events):
    return [row for kind in events for row in zip(kind.sources, kind.targets, kind.cost)]


def subsets(items):
    return itertools.chain(*(itertools.combinations(items, n) for n in range(len(items) + 1)))


def check_matching(seed, clumps, solver):
    events, appear, vanish, frame, extra = random_matching(seed, clumps)
    least = min(
        total_cost(some, 1 + np.bincount([i for i, _ in more], minlength=9), appear, vanish) + sum(c for _, c in more)
        for more in subsets(list(zip(*extra)))
        for some in subsets(rows(events))
    )
    chosen, cells = choose(events, appear, vanish, frame, solver, extra)
    surcharge = sum(np.sort(extra[1][extra[0] == i])[: cells[i] - 1].sum() for i in range(9))
    assert total_cost(rows(chosen), cells, appear, vanish) + surcharge == pytest.approx(least)


@given(st.integers(0, 10**6), st.booleans())
def test_matching_reaches_the_optimum(seed, clumps):
    check_matching(seed, clumps, Solver())


def odd_cycle():
    """Three divisions, any two of which share a daughter: the relaxation takes half of each."""
    events = [Events(np.array([[0], [1], [2]]), np.array([[3, 4], [4, 5], [5, 3]]), np.array([0.2, 0.1, 0.3]))]
    return events, np.ones(6), np.ones(6), np.repeat([0, 1], 3)


@pytest.mark.parametrize("name", ["highs", "cbc", GLPK])
def test_a_fractional_relaxation_is_branched(name):
    (chosen,), _ = choose(*odd_cycle(), Solver(name, seconds=599.5))
    assert chosen.cost.tolist() == [0.1]
    for seed in range(5):
        check_matching(seed, True, Solver(name))


def test_a_time_limit_gives_a_valid_result():
    solver = Solver(seconds=0)
    (chosen,), _ = choose(*odd_cycle(), solver)
    assert solver.timed_out and len(chosen.cost) == 1


def no_licence(problem, solver):
    raise pulp.PulpSolverError("no licence")


def says(status, value):
    def solve(problem, solver):
        problem.assignVarsVals({variable.name: value for variable in problem.variables()})
        return pulp.LpSolveStats(status=status, has_solution=status == pulp.LpSolveStatus.Optimal)

    return solve


@pytest.mark.parametrize(
    ("solve", "cause"),
    [
        (says(pulp.LpSolveStatus.NotSolved, 0), "NotSolved"),
        (says(pulp.LpSolveStatus.Infeasible, 0), "Infeasible"),
        (says(pulp.LpSolveStatus.Optimal, 1), "breaks the constraints"),
        (no_licence, "no licence"),
    ],
)
def test_a_solver_that_fails_is_refused(monkeypatch, solve, cause):
    monkeypatch.setattr(pulp.LpProblem, "solve", solve)
    with pytest.raises(InputError, match=cause):
        choose(*odd_cycle(), Solver("cbc", seconds=600))


def test_without_time_a_row_of_cells_moves_and_does_not_divide():
    """Each division gains more than any one move, but less than the two moves that it blocks."""
    cells = np.arange(40)
    moves = Events.moves(cells, 40 + cells, np.full(40, 0.1))
    divisions = Events(cells[:-1, None], 40 + cells[:-1, None] + [0, 1], np.full(39, 0.5))
    chosen, _ = choose([moves, divisions], np.ones(80), np.ones(80), np.repeat([0, 1], 40), Solver(seconds=0))
    assert [len(kind.cost) for kind in chosen] == [40, 0]


def random_packing(rng):
    """Eight takers of two or three of seven rows, and two lenders; also the program's dense matrix."""
    matrix = np.zeros((7, 10))
    for column in range(10):
        matrix[rng.permutation(7)[: rng.integers(2, 4)], column] = 1 if column < 8 else -1
    cost = np.append(rng.uniform(-3, 1, 8), rng.uniform(-0.5, 3, 2))
    row, column = np.nonzero(matrix)
    return Program(cost, np.ones(10), row, column, matrix[row, column], np.ones(7)), matrix


@given(st.integers(0, 10**6), st.sampled_from([0, 60]))
def test_required_and_forbidden_columns_hold_with_and_without_time(seed, seconds):
    rng = np.random.default_rng(seed)
    program, matrix = random_packing(rng)
    required, forbidden = rng.random((2, 10)) < [[0.15], [0.1]]
    every = np.indices((2,) * 10).reshape(10, -1)
    valid = (matrix @ every <= 1).all(axis=0) & every[required].all(axis=0) & ~every[forbidden].any(axis=0)
    if not valid.any():
        with pytest.raises(ValueError, match="required"):
            pack(program, Solver(seconds=seconds), required, forbidden)
        return
    chosen = pack(program, Solver(seconds=seconds), required, forbidden)
    assert program.allows(chosen) and chosen[required].all() and not chosen[forbidden].any()
    if seconds:
        assert program.cost @ chosen == pytest.approx((program.cost @ every)[valid].min())


@given(st.integers(0, 10**6))
def test_without_time_the_result_is_no_worse_than_greedy_linking(seed):
    program, matrix = random_packing(np.random.default_rng(seed))
    greedy = np.zeros(10)
    for column in sorted(range(8), key=lambda column: (matrix[:, column].sum(), program.cost[column])):
        greedy[column] = program.cost[column] < 0 and (matrix @ greedy + matrix[:, column] <= 1).all()
    assert program.cost @ pack(program, Solver(seconds=0)) <= program.cost @ greedy + 1e-9


HARD = """
import numpy as np
from cellpipe.link.graph.matching import Events, choose
from cellpipe.solve import Solver
rng = np.random.default_rng(0)
targets = 150 + np.argsort(rng.random((1900, 300)))[:, :3]
problem = [Events(rng.integers(150, size=(1900, 1)), targets, rng.random(1900))], np.ones(450), np.ones(450)
def solve(solver):
    return choose(*problem, np.repeat([0, 1], [150, 300]), solver)[0][0]
"""


def test_a_hard_program_ends_at_the_time_limit_with_a_valid_result():
    names, solver = {}, Solver(seconds=1)
    exec(HARD, names)
    chosen = names["solve"](solver)
    assert solver.timed_out and len(chosen.cost) > 70
    assert np.bincount(np.hstack([chosen.sources, chosen.targets]).ravel()).max() == 1


def test_a_huge_block_is_branched_only_near_its_fractional_values(monkeypatch):
    """A chain of 60 odd cycles; the best choice takes one division from each."""
    monkeypatch.setattr("cellpipe.solve.solver.LARGEST_BLOCK", 5)
    mothers, cycle = np.arange(180)[:, None], np.repeat(180 + 3 * np.arange(60), 3)[:, None]
    events = [Events(mothers, cycle + np.tile([[0, 1], [1, 2], [2, 0]], (60, 1)), np.tile([0.2, 0.1, 0.3], 60))]
    events.append(Events(mothers[2:-1:3], mothers[3::3] + 180, np.full(59, 1.9)))
    (divisions, _), _ = choose(events, np.ones(360), np.ones(360), np.repeat([0, 1], 180), Solver())
    assert divisions.cost.tolist() == [0.1] * 60


def test_ctrl_c_stops_a_command_inside_the_solver():
    script = f"""{HARD}
import os, signal, threading
from cellpipe_tools.command import Common, main_for
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Timer(1, os.kill, [os.getpid(), signal.SIGINT]).start()
main_for(Common, lambda options: solve(Solver()))()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=100)
    assert (done.returncode, done.stderr) == (128 + signal.SIGINT, b"")


@given(st.integers(0, 10**6))
def test_windows_give_the_result_of_one_program(seed):
    rng, frame = np.random.default_rng(seed), np.repeat(np.arange(30), 3)
    source = rng.integers(84, size=200)
    ahead = 3 * (frame[source] + rng.choice([1, 1, 1, 2], 200))
    events = [Events.moves(source, ahead + rng.integers(3, size=200), rng.random(200))]
    events.append(Events(source[:30, None], ahead[:30, None] + [0, 1], rng.random(30)))
    costs = []
    for window in (4, 100):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(matching, "WINDOW", window)
            costs.append([kind.cost.tolist() for kind in choose(events, np.ones(90), np.ones(90), frame, Solver())[0]])
    assert costs[0] == costs[1]


def random_tangle(rng):
    """Three layers of tracks, joined by splits and by merges."""
    sizes = [(1, 3, 1), (2, 1, 2), (3, 1, 2), (1, 2, 1), (2, 1, 3), (1, 3, 2)][rng.integers(6)]
    layers, times = np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1]), np.cumsum([0, *rng.integers(1, 9, 3)])
    edges = [(a, b) for one, other in itertools.pairwise(layers) for a in one for b in other]
    edges = edges[:3] + [(1, 4), (1, 5)] if sizes == (1, 3, 2) else edges  # noqa: RUF005
    return Tangle(np.repeat(times[:-1], sizes), np.repeat(times[1:] - 1, sizes), *np.array(edges).T)


@given(st.integers(0, 10**6))
def test_untangling_reaches_the_optimum(seed):
    tangle = random_tangle(np.random.default_rng(seed))
    program = tangle.program(tangle.mergeable(), 2)
    matrix = np.zeros((len(program.limit), len(program.cost)))
    matrix[program.row, program.column] = program.value
    every = np.indices(np.minimum(program.most, 2).astype(int) + 1, np.int8).reshape(len(program.cost), -1)
    least = (program.cost @ every)[(matrix @ every <= program.limit[:, None]).all(axis=0)].min()
    x = Solver().minimise(program, lambda _: (np.arange(len(program.cost)) < len(tangle.before)).astype(int))
    assert program.allows(x) and program.cost @ x == least


def test_the_dissertations_example_of_the_constraints():
    """Equations 3.33 and 3.34, the latter without its stray +1: three tracks merge into one that divides."""
    first, last = np.array([1, 1, 1, 2, 5, 5]), np.array([1, 1, 1, 4, 9, 9])
    tangle = Tangle(first, last, np.array([0, 1, 2, 3, 3]), np.array([3, 3, 3, 4, 5]))
    assert tangle.mergeable() == [(0, 1), (0, 1, 2), (0, 2), (1, 2), (4, 5)]
    program = tangle.program(tangle.mergeable(), 2)
    matrix = np.zeros((len(program.limit), len(program.cost) + 1))
    matrix[program.row, program.column], matrix[:, -1] = program.value, program.limit
    assert [-1, -1, -1, 0, 0, 1, 1, 1, -1, 0, 0, -1, -2, -1, -1, 0, -2] in matrix.tolist()
    assert [0, 0, 0, -1, -1, 0, 0, 0, -1, 1, 1, 0, 0, 0, 0, -1, 0] in matrix.tolist()


def test_a_brief_clump_is_split():
    frame = np.array([0, 0, 1, 1, 2, 3, 3, 4, 4])
    source, target = np.array([[0, 2], [1, 3], [2, 4], [3, 4], [4, 5], [4, 6], [5, 7], [6, 8]]).T
    _, cells, stays = untangle(frame, source, target, Solver())
    assert cells.tolist() == [1, 1, 1, 1, 2, 1, 1, 1, 1] and stays.all()
