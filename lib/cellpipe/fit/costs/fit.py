"""Fitting a cost model: track all examples in step, and fit each network when its question first comes up."""

from collections.abc import Callable
from functools import partial

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.base.parallel import ordered_map
from cellpipe.fit.costs.answers import Answers
from cellpipe.fit.costs.descent import averaged, fit_network
from cellpipe.fit.costs.examples import Example
from cellpipe.link.graph.learned.linker import link
from cellpipe.link.graph.learned.network import Question, run
from cellpipe.link.graph.settings import Settings
from cellpipe.link.stage import Stage
from cellpipe.solve import Solver

# Hidden layers, blur, and how many networks are averaged, by the last word of a question.
# Links are many, so their networks are small; the rarer events need more help to carry over, and can afford it.
FOR_LINKS = ((64, 24), 0.1, 1)
FOR_EVENTS = {"objects": ((96, 32), 0.3, 1), "divide": ((96, 32), 0.3, 4), "fragments": ((96, 32), 0.3, 3)}
STEPS = 6000


class _Pupil:
    """One example on its way through the tracker."""

    def __init__(self, example: Example, untangle: bool) -> None:
        self.truth = example.truth
        self.asking = link(example.masks, Stage.of(example.masks), Settings(untangle=untangle), Solver())
        self.question: Question | None = next(self.asking)
        self.answers: Answers | None = None

    def right_answers(self) -> np.ndarray:
        assert self.question is not None and self.truth.lineage is not None
        objects = self.question.objects
        if self.answers is None or self.answers.objects is not objects:
            self.answers = Answers(objects, self.truth.objects, self.truth.lineage)
        return self.answers(self.question)

    def proceed(self, layers: list[np.ndarray]) -> None:
        assert self.question is not None
        try:
            self.question = self.asking.send(np.concatenate([run(layers, rows) for rows in self.question.features()]))
        except StopIteration:
            self.question = None


def fit(
    examples: list[Example], seed: int = 0, workers: int = 1, report: Callable[[str], None] = lambda name: None
) -> dict[str, list[np.ndarray]]:
    """The networks of a `CostModel`. Each is fitted on just what the earlier ones will hand it."""
    rng, networks = np.random.default_rng(seed), {}
    # Some examples skip the repair, so that the last round also knows the masks that --keep-masks leaves it.
    pupils = [_Pupil(example, untangle=number % 7 < 6) for number, example in enumerate(examples)]
    while pupils[0].question is not None:
        name = pupils[0].question.name
        report(name)
        asked = [pupil for pupil in pupils if pupil.question and pupil.question.name == name]
        features = np.concatenate([rows for pupil in asked if pupil.question for rows in pupil.question.features()])
        if not len(features):
            raise InputError(f"the sequences hold no example for {name!r}; give more, or add simulated ones")
        answers = np.concatenate(list(ordered_map(_Pupil.right_answers, asked, workers)))
        hidden, blur, count = FOR_LINKS if "confidence" in name else FOR_EVENTS.get(name.split("/")[-1], FOR_LINKS)
        steps = min(STEPS, 200 + len(features) // 6)
        networks[name] = layers = averaged(
            [fit_network(features, answers, hidden, blur, steps, rng) for _ in range(count)]
        )
        list(ordered_map(partial(_Pupil.proceed, layers=layers), asked, workers))
    return networks
