import argparse
from dataclasses import dataclass
from typing import Any

from cellpipe.base.errors import InputError

from .command import Reads, main_for, number, option, several

ERRORS = ("missing", "merge", "split", "mixed")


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
    costs: str | None = option(None, "for track-graph: learned, paper, or a file from fit-costs", "COSTS")
    errors: tuple[Any, ...] = option(ERRORS, f"(default: {','.join(ERRORS)})", "KIND,...", type=several(_error))
    fractions: tuple[float, ...] = option(
        (0, 0.01, 0.02, 0.05, 0.1, 0.2),
        "(default: 0,0.01,0.02,0.05,0.1,0.2)",
        "F,...",
        type=several(number(float, 0, 1)),
    )
    repeats: int = option(5, "of each error and fraction", "N", type=number(int, 1, 10_000))
    seed: int = option(0, "of the first repeat, as for degrade", "N", type=number(int, 0))
    time_limit: float | None = option(None, "for one run of a COMMAND", "SECONDS", type=number(float, 0, above=True))


def run(options: Options) -> str:
    from cellpipe.fit.sweep import Sweep

    if not options.inputs or "-" in options.inputs or options.output is None or options.output == "-":
        raise InputError("name a truth such as 01_GT, and a folder for the results with -o")
    sweep = Sweep(
        tracker=options.tracker or (),
        costs=options.costs,
        errors=options.errors,
        fractions=options.fractions,
        repeats=options.repeats,
        seed=options.seed,
        time_limit=options.time_limit,
    )
    with options.cluster(processes=True) as workers:
        rows, ran = sweep.run(options.inputs, options.output, options.force, options.reading, workers, options.progress)
    if failed := [row for row in rows if "failure" in row]:
        options.warn(f"{len(failed)} runs failed; the first: {failed[0]['tracker']} {failed[0]['failure']}")
    return f"{len(rows)} runs, {len(rows) - ran} of them done before"


main = main_for(Options, run)
