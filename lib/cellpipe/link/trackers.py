"""The one registry of trackers, for the commands, the library, tuning and sweeps.

To add a tracker, write a function that returns its `Method` and name it in `METHODS`. Each such function imports
its own tracker, so that no command pays for the imports of another.
"""

import difflib
import math
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.base.parameters import Parameters
from cellpipe.link.reviewed import refuse_reviewed
from cellpipe.model import Sequence

Image = Callable[[int], np.ndarray]
"""Gives the raw frame for a frame's index."""

# Where tuning starts from for a parameter that is not set. It scales values, so none may be 0.
START_ROI = 6.0  # cell sizes: about the search region that the motion suggests in a culture
START_OVERLAP = 0.1  # a share of an object


@dataclass(frozen=True)
class Job:
    """One movie to track, and what the caller lends for it."""

    masks: Sequence
    image: Image | None
    workers: int
    warn: Callable[[str], None]
    progress: Callable[[str], None]


@dataclass(frozen=True)
class Method:
    """A way to track.

    Attributes
    ----------
    parameters
        The class of its section in a --params file.
    options
        What else its command takes, by the command's names. Each has a function that checks and loads a value.
    run
        ``run(job, settings, **options)`` gives the tracked sequence.
    starting_point
        ``starting_point(settings, masks)`` gives a value to each number that tuning could begin from.
    """

    parameters: type[Parameters]
    options: Mapping[str, Callable[[Any], Any]]
    run: Callable[..., Sequence]
    starting_point: Callable[[Any, Sequence], Parameters]


def _graph() -> Method:
    from cellpipe.link.graph import Settings, load_costs, track_graph
    from cellpipe.link.graph.settings import DELTA_T
    from cellpipe.link.graph.stretches.checkpoints import Checkpoints
    from cellpipe.link.graph.stretches.linker import Spread
    from cellpipe.solve import Solver

    def run(
        job: Job,
        settings: Settings,
        costs: Any = "learned",
        corrections: Any = (),
        keep_masks: bool = False,
        no_untangle: bool = False,
        no_fill: bool = False,
        no_divisions: bool = False,
        solver: str = "highs",
        time_limit: float = math.inf,
        scheduler: str | None = None,
        checkpoints: Any = None,
    ) -> Sequence:
        if keep_masks and settings.drop_debris:
            raise InputError("--keep-masks drops nothing; leave out either it or --drop-debris")
        settings = replace(
            settings,
            untangle=settings.untangle and not (no_untangle or keep_masks),
            fill=settings.fill and not (no_fill or keep_masks),
            divisions=settings.divisions and not no_divisions,
        )
        timed_solver = Solver(solver, time_limit)
        kept = checkpoints if isinstance(checkpoints, Checkpoints) else Checkpoints(checkpoints)
        spread = Spread(scheduler, kept, job.progress, job.warn)
        tracked = track_graph(
            job.masks, settings, costs, job.image, timed_solver, job.workers, corrections=corrections, spread=spread
        )
        if kept is not checkpoints:  # else its owner clears it, once the result is written
            kept.clear()
        if timed_solver.timed_out:
            job.warn(f"the solver reached its time limit of {time_limit:g} s; the rest was linked greedily")
        return tracked

    def starting_point(settings: Settings, masks: Sequence) -> Settings:
        return replace(settings, delta_t=settings.delta_t or DELTA_T, roi=settings.roi or START_ROI)

    options: dict[str, Callable[[Any], Any]] = {
        "costs": load_costs,
        "corrections": lambda rows: rows if isinstance(rows, str | os.PathLike) else tuple(rows),
        "keep_masks": bool,
        "no_untangle": bool,
        "no_fill": bool,
        "no_divisions": bool,
        "solver": lambda name: Solver(name).name,
        "time_limit": float,
        "scheduler": str,
        "checkpoints": lambda folder: folder,
    }
    return Method(Settings, options, run, starting_point)


def _viterbi() -> Method:
    from cellpipe.link.viterbi import Linking, completed, track_viterbi

    def run(job: Job, settings: Linking, keep_masks: bool = False, seeds: Any = None) -> Sequence:
        refuse_reviewed(job.masks, "track-viterbi")
        return track_viterbi(job.masks, settings, job.image, keep_masks, seeds, job.workers)

    def starting_point(settings: Linking, masks: Sequence) -> Linking:
        return completed(settings, masks.objects)

    return Method(Linking, {"keep_masks": bool, "seeds": lambda markers: markers}, run, starting_point)


def _overlap() -> Method:
    from cellpipe.link.overlap import Overlapping, track_overlap

    def run(job: Job, settings: Overlapping, keep_masks: bool = False) -> Sequence:
        refuse_reviewed(job.masks, "track-overlap")
        return track_overlap(job.masks, settings.min_overlap)  # it keeps the masks anyway

    def starting_point(settings: Overlapping, masks: Sequence) -> Overlapping:
        return replace(settings, min_overlap=settings.min_overlap or START_OVERLAP)

    return Method(Overlapping, {"keep_masks": bool}, run, starting_point)


METHODS: dict[str, Callable[[], Method]] = {
    "track-graph": _graph,
    "track-viterbi": _viterbi,
    "track-overlap": _overlap,
}


def method(name: str) -> Method:
    """The method of a command, such as "track-graph", or "graph" for short."""
    for command, load in METHODS.items():
        if command in (name, f"track-{name}"):
            return load()
    known = ", ".join(command.removeprefix("track-") for command in METHODS)
    raise InputError(f"there is no method {name!r}; choose from {known}")


@dataclass(frozen=True)
class Tracker:
    """A method with its settings and options, ready to be called on masks. It can be sent to other processes.

    Examples
    --------
    >>> tracker = Tracker.of("graph", keep_masks=True, delta_t=2)
    >>> tracker(Sequence.from_array(np.array([[[1, 1, 0]], [[0, 7, 7]]]))).lineage.parent
    array([-1,  0])
    """

    settings: Parameters
    options: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, name: str, /, **values: Any) -> "Tracker":
        """Check the values, and load the files that they name.

        Parameters
        ----------
        name
            A key of `METHODS`, with or without its "track-".
        **values
            The parameters of the command's --params file and the command's options, with "_" for "-".
            None stands for the default.
        """
        chosen = method(name)
        known = [*(each.name for each in fields(chosen.parameters) if each.metadata), *chosen.options]
        parameters = {}
        options = {}
        for key, value in values.items():
            if value is None:
                continue
            if key not in known:
                nearest = difflib.get_close_matches(key, known, n=1, cutoff=0)[0]
                raise InputError(f"{chosen.parameters.section} has no parameter {key!r}; the nearest is {nearest!r}")
            if key in chosen.options:
                options[key] = chosen.options[key](value)
            else:
                parameters[key] = value
        return cls(chosen.parameters.of(parameters), options)

    def __call__(
        self,
        masks: Sequence,
        image: Image | None = None,
        workers: int = 1,
        warn: Callable[[str], None] = lambda message: None,
        progress: Callable[[str], None] = lambda step: None,
    ) -> Sequence:
        """Track the masks. `warn` is told what the user should know about the result, and `progress` each step."""
        return method(self.settings.section).run(
            Job(masks, image, workers, warn, progress), self.settings, **self.options
        )

    def with_settings(self, settings: Parameters) -> "Tracker":
        """The same options with other settings, as tuning tries them."""
        return replace(self, settings=settings)

    def starting_point(self, masks: Sequence) -> Parameters:
        """The settings with a value for each number that a search could begin from."""
        return method(self.settings.section).starting_point(self.settings, masks)
