"""Fitting a cost model: track all examples in step, and fit each network when a stage first asks for it."""

from collections.abc import Callable, Iterable, Mapping, Sized
from typing import NamedTuple

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.base.parallel import ordered_map
from cellpipe.fit.costs.answers import right_answers
from cellpipe.fit.costs.descent import Lessons, averaged, fit_network
from cellpipe.fit.costs.examples import Annotated, Example, examples_from
from cellpipe.fit.costs.pausing import PausingRun
from cellpipe.link.graph import CostModel, Settings, questions
from cellpipe.link.graph.costs import shipped_model
from cellpipe.link.graph.network import Network
from cellpipe.link.graph.questions import NETWORKS
from cellpipe.link.graph.state import State
from cellpipe.link.graph.tracker import STAGES


class Design(NamedTuple):
    """A network's hidden layers, the noise on its features in standard deviations, and how many are averaged."""

    hidden: tuple[int, ...]
    noise: float
    members: int = 1


# What is asked of every object or link gets a small network. Rare events need more help to carry over to other
# movies, and can afford it.
SMALL = Design((48, 24), noise=0.1)
DESIGNS = {
    questions.IS_LINK: Design((96, 32), noise=0.15),
    questions.IS_MOVE: Design((96, 32), noise=0.2),
    questions.OBJECT_EVENTS: Design((64, 32), noise=0.2),
    questions.IS_DIVISION: Design((96, 32), noise=0.4, members=2),
    questions.IS_ONE_CELL: Design((96, 32), noise=0.3),
}
FRAME_NOISE = 0.3  # the least on a feature of the whole frame, by which a network could tell the examples apart
LEAST_STEPS = 200  # of the descent
MOST_STEPS = 8000
ROWS_A_STEP = 12  # one more step for so many rows: about 20 passes over a small set
MOST_ROWS = 1_500_000  # that one network learns from; the largest examples give up theirs first
UNREPAIRED = 7  # one example in so many skips the repair, so that the lineage's networks also know --keep-masks


def fit_costs(
    annotated: Iterable[Annotated] = (),
    simulated: int = 400,
    seed: int = 0,
    workers: int = 1,
    names: Iterable[str] = (),
    report: Callable[[str], None] = lambda step: None,
) -> CostModel:
    """Fit a cost model, as fit-costs does.

    Parameters
    ----------
    annotated
        For each movie its tracked markers, its masks, and a function that gives its frames or None.
    simulated
        The number of simulated movies to add.
    names
        Of the annotated movies, for the model's `fitted_on`.
    report
        Is told each step.
    """
    report("making examples")
    examples = examples_from(annotated, simulated, seed, workers)
    networks = fit(examples, seed, workers, lambda name: report(f"fitting {name}"))
    return CostModel(networks, ", ".join([*names, f"{simulated} simulated movies"]), PausingRun.rules)


def fit(
    examples: list[Example],
    seed: int = 0,
    workers: int = 1,
    report: Callable[[str], None] = lambda name: None,
    keep: Mapping[str, Network] | None = None,
) -> dict[str, Network]:
    """All networks but those to `keep`, on all features. Each is fitted on just what the earlier ones hand it."""
    if not examples:
        raise InputError("the sequences are too short or empty to fit on; give more, or add simulated ones")
    rng = np.random.default_rng(seed)
    networks = dict(keep or {})
    states = [_first_state(example, number) for number, example in enumerate(examples, 1)]
    for stage in STAGES:
        runs = [PausingRun(stage, state, networks) for state in states]
        states.clear()
        try:
            ready = runs
            while ready:
                list(ordered_map(PausingRun.go_on, ready, workers))
                wanted = {run.asked.name for run in runs if run.asked}
                name = min(wanted, key=list(NETWORKS).index, default="")
                ready = [run for run in runs if run.asked and run.asked.name == name]
                if ready:
                    report(name)
                    networks[name] = _fitted(name, _asking(name, examples, runs), rng, workers)
        finally:
            for run in runs:
                run.abandon()
        states = [run.state for run in runs]
    return networks


def _first_state(example: Example, number: int) -> State:
    untangle = number % UNREPAIRED != 0 and not example.masks.grid.of_points
    settings = Settings(untangle=untangle, fill=False, budding=example.budded is not None)
    return State.of(example.masks, settings, CostModel({}))


def _asking(name: str, examples: list[Example], runs: list[PausingRun]) -> list[tuple[Example, Sized]]:
    return [(example, run.asked.rows) for example, run in zip(examples, runs) if run.asked and run.asked.name == name]


def _fitted(name: str, asked: list[tuple[Example, Sized]], rng: np.random.Generator, workers: int) -> Network:
    """The network that answers these rows; the shipped one if there are none, as for fragments in a sparse movie."""
    question = NETWORKS[name]
    names = tuple(question.features.names())
    if not any(len(rows) for _, rows in asked):
        return shipped_model().networks[name]
    lessons = _lessons(question, asked, rng, workers)
    design = DESIGNS.get(question, SMALL)
    noise = np.array([max(design.noise, FRAME_NOISE * ("frame." in feature)) for feature in names])
    steps = min(MOST_STEPS, LEAST_STEPS + len(lessons.features) // ROWS_A_STEP)
    members = ordered_map(
        lambda own_rng: fit_network(lessons, design.hidden, noise, steps, own_rng), rng.spawn(design.members), workers
    )
    return Network(names, averaged(list(members)))


def _lessons(
    question: questions.Question, asked: list[tuple[Example, Sized]], rng: np.random.Generator, workers: int
) -> Lessons:
    """The features and the right answers of all rows, or of a random choice of `MOST_ROWS`."""
    names = question.features.names()
    counts = np.array([len(rows) for _, rows in asked])
    most = counts.max()
    while np.minimum(counts, most).sum() > MOST_ROWS:
        most = int(0.95 * most)
    chosen = [np.sort(rng.permutation(count)[:most]) for count in counts]
    bounds = np.cumsum([0, *map(len, chosen)])
    features = np.empty((bounds[-1], len(names)), np.float32)

    def fill_in(number: int) -> np.ndarray:
        example, rows = asked[number]
        table = np.concatenate(list(question.features.tables(rows, names)))
        features[bounds[number] : bounds[number + 1]] = table[chosen[number]]
        truth = example.budded if question is questions.IS_BUD and example.budded else example.truth
        return right_answers(question, rows, truth)[chosen[number]]

    answers = np.concatenate(list(ordered_map(fill_in, range(len(asked)), workers)))
    return Lessons.of(features, answers)
