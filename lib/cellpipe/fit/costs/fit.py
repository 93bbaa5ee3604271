"""Fitting a cost model: track all examples in step, and fit each network when a stage first asks for it."""

from collections.abc import Callable, Iterable, Mapping, Sized
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.base.parallel import ordered_map
from cellpipe.fit.costs.answers import right_answers
from cellpipe.fit.costs.descent import averaged, fit_network
from cellpipe.fit.costs.examples import Annotated, Example, examples_from
from cellpipe.link.graph import CostModel, Settings, questions
from cellpipe.link.graph.network import Network
from cellpipe.link.graph.questions import NETWORKS
from cellpipe.link.graph.state import State
from cellpipe.link.graph.tracker import STAGES, Stage


class Design(NamedTuple):
    """A network's hidden layers, the noise on its features in standard deviations, and how many are averaged."""

    hidden: tuple[int, ...]
    noise: float
    members: int


# Links are many, so their networks are small. The rarer events need more help to carry over, and can afford it.
SMALL = Design((64, 24), noise=0.1, members=1)
DESIGNS = {
    questions.OBJECT_EVENTS: Design((96, 32), noise=0.3, members=1),
    questions.IS_DIVISION: Design((96, 32), noise=0.3, members=4),
    questions.IS_ONE_CELL: Design((96, 32), noise=0.3, members=3),
}
LEAST_STEPS = 200  # of the descent
MOST_STEPS = 6000
ROWS_A_STEP = 6  # one more step for so many rows: about 40 passes over a small set
UNREPAIRED = 7  # one example in so many skips the repair, so that the lineage's networks also know --keep-masks


@dataclass
class Unfitted(Exception):
    """A stage has asked a network that does not exist yet."""

    name: str
    rows: Sized


@dataclass(frozen=True)
class GrowingModel:
    """The networks fitted so far. Asked for another one, it stops the stage, which is run again once that is fitted."""

    networks: dict[str, Network]

    def log_odds(self, name: str, rows: Sized) -> np.ndarray:
        if name not in self.networks:
            raise Unfitted(name, rows)
        return CostModel({name: self.networks[name]}).log_odds(name, rows)


def fit_costs(
    annotated: Iterable[Annotated] = (),
    simulated: int = 100,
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
    return CostModel(networks, ", ".join([*names, f"{simulated} simulated movies"]))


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
    model = GrowingModel(dict(keep or {}))
    states = [
        State.of(example.masks, Settings(untangle=number % UNREPAIRED != 0), model)
        for number, example in enumerate(examples, 1)
    ]
    for stage in STAGES:
        waiting = list(range(len(examples)))
        while waiting:
            outcomes = list(ordered_map(partial(_attempt, stage), [states[number] for number in waiting], workers))
            stopped = {}
            for number, outcome in zip(waiting, outcomes):
                if isinstance(outcome, State):
                    states[number] = outcome
                else:
                    stopped[number] = outcome
            waiting = list(stopped)
            if waiting:
                name = stopped[waiting[0]].name
                report(name)
                asked = [(examples[number], stop.rows) for number, stop in stopped.items() if stop.name == name]
                model.networks[name] = _fitted(name, asked, rng)
    return model.networks


def _attempt(stage: Stage, state: State) -> State | Unfitted:
    try:
        return stage(state)
    except Unfitted as stop:
        return Unfitted(stop.name, stop.rows)  # without the traceback, which holds the stage's arrays


def _fitted(name: str, asked: list[tuple[Example, Sized]], rng: np.random.Generator) -> Network:
    question = NETWORKS[name]
    names = tuple(question.features.names())
    tables = [np.ascontiguousarray(table) for _, rows in asked for table in question.features.tables(rows, names)]
    features = np.concatenate(tables)
    del tables
    if not len(features):
        raise InputError(f"the sequences hold no example for {name!r}; give more, or add simulated ones")
    answers = np.concatenate([right_answers(question, rows, example.truth) for example, rows in asked])
    hidden, noise, members = DESIGNS.get(question, SMALL)
    steps = min(MOST_STEPS, LEAST_STEPS + len(features) // ROWS_A_STEP)
    return Network(names, averaged([fit_network(features, answers, hidden, noise, steps, rng) for _ in range(members)]))
