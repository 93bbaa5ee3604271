"""Running the robustness benchmark on files, so that it can be stopped and taken up again."""

import json
import os
import pickle
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.base.parallel import Workers, ordered_map
from cellpipe.base.version import __version__
from cellpipe.io import Reading, read_truth
from cellpipe.io.atomic import Output, starts
from cellpipe.io.dataset import images_beside, read_annotated
from cellpipe.io.external import track_with
from cellpipe.io.journal import Journal
from cellpipe.io.tables import as_csv
from cellpipe.link.trackers import METHODS, Tracker
from cellpipe.model import Objects, Sequence, Truth
from cellpipe.synthetic import robustness
from cellpipe.synthetic.degrade import Error
from cellpipe.synthetic.robustness import NO_TRACKING, SCORES, Row
from cellpipe.view.plots import robustness_plot

COLUMNS = ["sequence", "error", "fraction", "seed", "tracker", "reached", *SCORES, "seconds", "failure"]


class Swept(NamedTuple):
    """A row for each run, with the `COLUMNS`; and how many of them this call `ran`."""

    rows: list[Row]
    ran: int


class _Entrant(NamedTuple):
    """A tracker, and what besides its name decides its results."""

    track: robustness.Tracker
    recipe: str


@dataclass(frozen=True)
class Sweep:
    """What `sweep-errors` does, with its options by their names.

    Attributes
    ----------
    tracker : each is one of our commands' names, or NAME=COMMAND with {masks}, {output} and perhaps {images}.
    costs : for "track-graph", as for that command.
    errors, fractions, repeats : each kind of error is made in each fraction of the masks, with `repeats` seeds.
    seed : of the first repeat.
    time_limit : seconds for one run of a COMMAND.

    Examples
    --------
    >>> Sweep(["track-graph"], costs="mine.npz").run(["01_GT"], "sweep").rows[0]["TRA"]  # doctest: +SKIP
    """

    tracker: Iterable[str] = ()
    costs: Any = None
    errors: Iterable[Error] = ("missing", "merge", "split", "mixed")
    fractions: Iterable[float] = (0, 0.01, 0.02, 0.05, 0.1, 0.2)
    repeats: int = 5
    seed: int = 0
    time_limit: float | None = None

    def run(
        self,
        truths: Iterable[str],
        output: str | Path,
        force: bool = False,
        reading: Reading = Reading(),  # noqa: B008
        workers: Workers = 1,
        progress: Callable[[str], None] = lambda text: None,
    ) -> Swept:
        """Do the runs that the folder `output` lacks, or all by `force`, and write the tables and the plot there."""
        entrants = {path: self._entrants(images_beside(path)) for path in truths}
        versions = robustness.versions(self.errors, self.fractions, self.repeats, self.seed)
        journal = Journal(Path(output), fresh=force)
        runs: dict[tuple[str, str], Row] = {}  # what each run is, by its truth and its key in the journal
        under_way: deque[list[str]] = deque()

        def tasks() -> Iterator[robustness.Task]:
            for path, trackers in entrants.items():
                masks, truth, checksum = _read(path, reading)
                for version in versions:
                    about = {"sequence": path, **version._asdict(), "error": version.error or "none"}
                    due = {}
                    for name, entrant in trackers.items():
                        key = json.dumps([__version__, checksum, *version, name, entrant.recipe])
                        runs[path, key] = about | {"tracker": name}
                        if key not in journal.entries or "failure" in journal.entries[key]:
                            due[key] = entrant.track
                    if due:
                        under_way.append(list(due))
                        yield robustness.Task(masks, truth, version, list(due.values()))

        ran = 0
        total = len(versions) * sum(map(len, entrants.values()))
        for found in ordered_map(robustness.trial, tasks(), workers):
            for key, row in zip(under_way.popleft(), found):
                journal.add(key, row)
            ran += len(found)
            progress(f"run {len(runs) - sum(map(len, under_way))} of {total}")
        rows = [about | journal.entries[key] for (_, key), about in runs.items()]
        _write(rows, Path(output))
        return Swept(rows, ran)

    def _entrants(self, images: str | None) -> dict[str, _Entrant]:
        entrants = {NO_TRACKING: _Entrant(robustness.untracked, "")}
        chosen = list(self.tracker) or list(METHODS)
        for given in chosen:
            name = given.partition("=")[0]
            if name in entrants:
                raise InputError(f"--tracker {name}: is there twice; give each its own name")
            entrants[name] = self._ours(name) if given in METHODS else self._foreign(given, images)
        if self.costs is not None and "track-graph" not in chosen:
            raise InputError("--costs is for track-graph; add --tracker track-graph")
        return entrants

    def _ours(self, name: str) -> _Entrant:
        if name != "track-graph" or self.costs is None:
            return _Entrant(Tracker.of(name), "")
        tracker = Tracker.of(name, costs=self.costs)
        is_file = isinstance(self.costs, str | os.PathLike) and not isinstance(tracker.options["costs"], str)
        content = Path(self.costs).read_bytes() if is_file else pickle.dumps(self.costs)
        return _Entrant(tracker, f"costs {crc32(content)}")

    def _foreign(self, given: str, images: str | None) -> _Entrant:
        name, _, command = given.partition("=")
        if not (re.fullmatch(r"\w[\w .+()-]*", name) and "{masks}" in command and "{output}" in command):
            raise InputError(f"--tracker {given}: give {', '.join(METHODS)} or 'NAME=COMMAND {{masks}} {{output}}'")
        if "{images}" in command and images is None:
            raise InputError(f"--tracker {name}: needs {{images}}, but no folder NN lies beside a truth NN_GT")
        return _Entrant(partial(track_with, command, images, self.time_limit), command)


def _read(path: str, reading: Reading) -> tuple[Sequence, Truth, int]:
    """The masks to damage, their truth, and a checksum of both."""
    markers, masks, _ = read_annotated(path, reading)
    truth = read_truth(path, masks.grid, reading)
    outlines = truth.outlines.masks.objects.runs if truth.outlines else ()
    arrays = [*masks.runs, *markers.objects.runs, *outlines, markers.labels, markers.speed, masks.grid.scale]
    checksums = np.array([crc32(array.tobytes()) for array in arrays])
    return Sequence(Objects(masks.grid, masks.runs)), truth, crc32(checksums.data)


def _write(rows: list[Row], folder: Path) -> None:
    def write(name: str, start: bytes, data: bytes) -> None:
        Output(folder / name, lambda path: starts(path, lambda head: head.startswith(start)), force=True).write(data)

    ranks = robustness.ranks(rows)
    write("results.csv", b"sequence,error,", as_csv(rows, COLUMNS).encode(errors="surrogateescape"))
    write("ranks.csv", b"error,fraction,", as_csv(ranks, list(ranks[0])).encode(errors="surrogateescape"))
    write("scores.png", b"\x89PNG", robustness_plot(rows, "png"))
