import argparse
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cellpipe.base.errors import InputError
from cellpipe.base.version import __version__

from .command import Reads, main_for, number, option, several

if TYPE_CHECKING:
    from cellpipe.model import Sequence, Truth
    from cellpipe.synthetic.robustness import Tracker

ERRORS = ("missing", "merge", "split", "mixed")
OURS = ("track-graph", "track-viterbi", "track-overlap")


def _error(text: str) -> str:
    if text not in ERRORS:
        raise argparse.ArgumentTypeError(f"there is no error {text!r}; choose from {', '.join(ERRORS)}")
    return text


@dataclass(frozen=True)
class Options(Reads):
    """Run trackers on ever more damaged masks, and rank them.

    It damages the masks in NN_ST/SEG or NN_ERR_SEG beside a truth NN_GT, or else the truth's own.
    Run again, it does only what is missing or has failed; --force does all again.

    Examples:
      sweep-errors Fluo-N2DH-SIM+/01_GT -o sweep
      sweep-errors */01_GT --tracker track-graph --tracker 'mine=python my.py {masks} {output}' -o sweep
    """

    inputs: list[str] = option((), "NN_GT folders or tracked sequences", "TRUTH", args=["inputs"], nargs="*")
    output: str | None = option(None, "for results.csv, ranks.csv and scores.png", "FOLDER", args=["-o", "--output"])
    tracker: list[str] = option(
        (),
        "one of ours, or NAME=COMMAND with {masks}, {output} and perhaps {images}; may be repeated (default: ours)",
        "TRACKER",
        nargs="repeat",
        type=str,
    )
    errors: tuple[str, ...] = option(ERRORS, f"(default: {','.join(ERRORS)})", "KIND,...", type=several(_error))
    fractions: tuple[float, ...] = option(
        (0, 0.01, 0.02, 0.05, 0.1, 0.2),
        "(default: 0,0.01,0.02,0.05,0.1,0.2)",
        "F,...",
        type=several(number(float, 0, 1)),
    )
    repeats: int = option(5, "of each error and fraction", "N", type=number(int, 1, 10_000))
    seed: int = option(0, "of the first repeat, as for degrade", "N", type=number(int, 0))
    time_limit: float | None = option(None, "for one run of a COMMAND", "SECONDS", type=number(float, 0, above=True))


def _commands(options: Options) -> dict[str, str]:
    """Each tracker's shell command by its name; "" for those that run in the library."""
    from cellpipe.synthetic.robustness import NO_TRACKING

    commands = {NO_TRACKING: ""}
    for given in options.tracker or OURS:
        name, _, command = given.partition("=")
        if given not in OURS and not (
            re.fullmatch(r"\w[\w .+()-]*", name) and "{masks}" in command and "{output}" in command
        ):
            raise InputError(f"--tracker {given}: give {', '.join(OURS)} or 'NAME=COMMAND {{masks}} {{output}}'")
        if name in commands:
            raise InputError(f"--tracker {name}: is there twice; give each its own name")
        commands[name] = command
    return commands


def _tracker(name: str, command: str, images: str | None, seconds: float | None) -> "Tracker":
    from cellpipe.io.external import track_with
    from cellpipe.link.trackers import KINDS, track
    from cellpipe.synthetic.robustness import untracked

    if "{images}" in command and images is None:
        raise InputError(f"--tracker {name}: needs {{images}}, but no folder NN lies beside a truth NN_GT")
    if command:
        return partial(track_with, command, images, seconds)
    return partial(track, settings=KINDS[name]()) if name in KINDS else untracked


def _movie(path: str, options: Options) -> tuple["Sequence", "Truth", int]:
    """The masks to damage, their truth, and a checksum of both."""
    from zlib import crc32

    import numpy as np

    from cellpipe.io.dataset import read_annotated, read_truth
    from cellpipe.model import Objects, Sequence

    markers, masks, _ = read_annotated(path, options.reading)
    truth = read_truth(path, masks.grid, options.reading)
    outlines = truth.outlines.masks.objects.runs if truth.outlines else ()
    arrays = [*masks.runs, *markers.objects.runs, *outlines, markers.labels, markers.speed, masks.grid.scale]
    return Sequence(Objects(masks.grid, masks.runs)), truth, crc32(np.array([crc32(a.tobytes()) for a in arrays]).data)


def run(options: Options) -> str:
    from cellpipe.base.parallel import ordered_map
    from cellpipe.io.atomic import Output
    from cellpipe.io.dataset import images_beside
    from cellpipe.io.journal import Journal
    from cellpipe.io.tables import as_csv
    from cellpipe.synthetic import robustness
    from cellpipe.view.plots import robustness_plot

    if not options.inputs or "-" in options.inputs or options.output in (None, "-"):
        raise InputError("name a truth such as 01_GT, and a folder for the results with -o")
    commands, folder = _commands(options), Path(options.output or "")
    versions = robustness.versions(options.errors, options.fractions, options.repeats, options.seed)  # type: ignore[arg-type]
    trackers = {
        path: {name: _tracker(name, line, images_beside(path), options.time_limit) for name, line in commands.items()}
        for path in options.inputs
    }
    journal, design, waiting = Journal(folder, options.force), list[tuple[dict, str]](), []

    def tasks() -> Iterator[Any]:
        for path in trackers:
            masks, truth, checksum = _movie(path, options)
            for version in versions:
                keys = {name: json.dumps([__version__, checksum, *version, name, commands[name]]) for name in commands}
                about = {"sequence": path, **version._asdict(), "error": version.error or "none"}
                design.extend((about | {"tracker": name}, key) for name, key in keys.items())
                if due := [name for name, key in keys.items() if "failure" in journal.entries.get(key, ["failure"])]:
                    waiting.append([keys[name] for name in due])
                    yield masks, truth, version, [trackers[path][name] for name in due]

    ran = 0
    with options.cluster(processes=True) as workers:
        for found in ordered_map(robustness.trial, tasks(), workers):
            for key, row in zip(waiting.pop(0), found):
                journal.add(key, row)
            ran += len(found)
            options.progress(
                f"version {len(design) // len(commands) - len(waiting)} of {len(versions) * len(trackers)}"
            )
    rows = [about | journal.entries[key] for about, key in design]
    ranks, columns = robustness.ranks(rows), [*design[0][0], "reached", *robustness.SCORES, "seconds", "failure"]
    files = {"results.csv": as_csv(rows, columns), "ranks.csv": as_csv(ranks, list(ranks[0]))}
    for name, text in files.items():
        Output(folder / name, Path.is_file, True).write(text.encode(errors="surrogateescape"))
    Output(folder / "scores.png", Path.is_file, True).write(robustness_plot(rows, "png"))
    if failed := [row for row in rows if "failure" in row]:
        options.warn(f"{len(failed)} runs failed; the first: {failed[0]['tracker']} {failed[0]['failure']}")
    return f"{len(rows)} runs, {len(rows) - ran} of them done before"


main = main_for(Options, run)
