"""Coordinate ascent over parameters (the Baxter Algorithms' description, 2.7, 5.3 and 6.2)."""

from collections.abc import Callable, Iterator
from dataclasses import fields, replace
from typing import Any, TypeVar

from cellpipe.base.errors import InputError
from cellpipe.base.parameters import Parameters

Settings = TypeVar("Settings", bound=Parameters)
FIRST_STEP, FROM_ZERO = 0.25, 0.001
AFTER_GAIN, AFTER_NO_CHANGE, AFTER_LOSS = 1.2, 1.4, 0.8


def tunable(settings: Parameters, names: tuple[str, ...] | None = None) -> list[str]:
    """The numbers that are in use, of `names` or of all: those that are set and not 0."""
    numbers = [f.name for f in fields(settings) if f.metadata["kind"] in (float, int) and f.metadata["tuned"]]
    return [name for name in names or numbers if name in numbers and getattr(settings, name)]


def ascend(
    start: Settings, names: list[str], score: Callable[[list[Settings]], list[float]], sweeps: int
) -> Iterator[tuple[int, Settings, float]]:
    """The sweep, the best settings so far and their score: at the start, and after each trial.

    A trial scores one number a step higher and a step lower. Each end of a pair [first, last] is a number of its own.
    """
    about = {each.name: each.metadata for each in fields(start)}
    steps: dict[tuple[str, int], float] = {}
    for name in names:
        if name not in about or about[name]["kind"] not in (float, int) or getattr(start, name) is None:
            raise InputError(
                f"--tune {name}: {start.section} has no such number set; choose from {', '.join(tunable(start))}"
            )
        steps |= {(name, end): FIRST_STEP * abs(value) or FROM_ZERO for end, value in enumerate(_ends(start, name))}
    best, (top,) = start, score([start])
    yield 0, best, top
    for sweep in range(1, sweeps + 1):
        for (name, end), step in steps.items():
            trials = [_moved(best, name, end, way * step, about[name]) for way in (1, -1)]
            trials = [trial for trial in trials if trial != best]
            scores = score(trials)
            if max(scores, default=top) > top:
                best, top, factor = trials[scores.index(max(scores))], max(scores), AFTER_GAIN
            else:
                factor = AFTER_NO_CHANGE if all(each == top for each in scores) else AFTER_LOSS
            steps[name, end] = step * factor
            yield sweep, best, top


def _ends(settings: Parameters, name: str) -> list[float]:
    value = getattr(settings, name)
    return list(value) if isinstance(value, tuple) else [value]


def _moved(settings: Settings, name: str, end: int, step: float, about: Any) -> Settings:
    ends, whole = _ends(settings, name), about["kind"] is int
    value = ends[end] + (round(step / abs(step) * max(abs(step), 1)) if whole else step)
    ends[end] = about["kind"](min(max(float(f"{value:.5g}"), about["low"]), about["high"]))
    return replace(settings, **{name: tuple(ends) if len(ends) > 1 else ends[0]})
