"""Coordinate ascent over parameters (the Baxter Algorithms' description, 2.7, 5.3 and 6.2)."""

import math
from collections.abc import Callable, Iterator
from dataclasses import fields, replace
from typing import NamedTuple

from cellpipe.base.errors import InputError
from cellpipe.base.parameters import Parameters

FIRST_STEP = 0.25  # of a number's value
FROM_ZERO = 0.001  # the first step of a number that is 0
AFTER_GAIN, AFTER_NO_CHANGE, AFTER_LOSS = 1.2, 1.4, 0.8  # what a step is multiplied by


class Best(NamedTuple):
    """The best settings so far, their score, and the sweep that is under way."""

    sweep: int
    settings: Parameters
    score: float


def tunable(settings: Parameters, names: tuple[str, ...] | None = None) -> list[str]:
    """The numbers that are in use, of `names` or of all: those that are set and not 0."""
    numbers = [
        each.name for each in fields(settings) if each.metadata["kind"] in (float, int) and each.metadata["tuned"]
    ]
    return [name for name in dict.fromkeys(names or numbers) if name in numbers and getattr(settings, name)]


def ascend(start: Parameters, names: list[str], score: Callable[[list], list[float]], sweeps: int) -> Iterator[Best]:
    """The best so far: at the start, and after each trial.

    A trial scores one number a step higher and a step lower. Each end of a pair [first, last] is a number of its own.

    Parameters
    ----------
    names : of the numbers to change.
    score : gives a score for each of a list of settings; higher is better.
    sweeps : how often each number is tried.
    """
    numbers = [each.name for each in fields(start) if each.metadata["kind"] in (float, int)]
    steps: dict[tuple[str, int], float] = {}
    for name in names:
        if name not in numbers or getattr(start, name) is None:
            choices = ", ".join(tunable(start))
            raise InputError(f"--tune {name}: {start.section} has no such number set; choose from {choices}")
        for end, value in enumerate(_ends(start, name)):
            steps[name, end] = FIRST_STEP * abs(value) or FROM_ZERO

    best = Best(0, start, *score([start]))
    yield best
    for sweep in range(1, sweeps + 1):
        best = best._replace(sweep=sweep)
        for (name, end), step in steps.items():
            trials = [_moved(best.settings, name, end, way * step) for way in (1, -1)]
            trials = [trial for trial in trials if trial != best.settings]
            scores = score(trials)
            if all(each == best.score for each in scores):
                steps[name, end] = step * AFTER_NO_CHANGE
            elif max(scores) > best.score:
                best = Best(sweep, trials[scores.index(max(scores))], max(scores))
                steps[name, end] = step * AFTER_GAIN
            else:
                steps[name, end] = step * AFTER_LOSS
            yield best


def _ends(settings: Parameters, name: str) -> list[float]:
    value = getattr(settings, name)
    return list(value) if isinstance(value, tuple) else [value]


def _moved(settings: Parameters, name: str, end: int, step: float) -> Parameters:
    """The settings with one number a step further, within its range. A whole number moves by at least 1."""
    about = next(each.metadata for each in fields(settings) if each.name == name)
    if about["kind"] is int:
        step = round(math.copysign(max(abs(step), 1), step))
    ends = _ends(settings, name)
    value = float(f"{ends[end] + step:.5g}")
    ends[end] = about["kind"](min(max(value, about["low"]), about["high"]))
    return replace(settings, **{name: tuple(ends) if len(ends) > 1 else ends[0]})
