from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from cellpipe.base.errors import InputError

from .command import Reads, main_for, number, option, output_option, several


@dataclass(frozen=True)
class Options(Reads):
    """Score a result against the truth.

    Masks match by their overlap, and points by their distance. Several results give one CSV table, with a row of means.

    Examples:
      evaluate 01_RES --truth 01_GT --errors errors.csv
      evaluate */0?_RES --metrics DET,TRA,BC -o scores.csv
      evaluate linked.csv --truth clicked.csv --distance 5
    """

    inputs: list[str] = option(("-",), "results, in any format (default: -)", "INPUT", args=["inputs"], nargs="*")
    output: str = output_option("the file for the scores; *.csv and *.json select those forms")
    truth: list[str] | None = option(
        None,
        "NN_GT or any sequence; once, or once for each result (default: NN_GT beside NN_RES)",
        "PATH",
        nargs="repeat",
        type=str,
    )
    metrics: str | None = option(None, "the measures to report (default: all that apply)", "NAME,...")
    json: bool = option(False, "print one flat JSON object for each result")
    csv: bool = option(False, "print a CSV table")
    errors: str | None = option(None, "list every error in this CSV file", "FILE")
    weights: tuple[float, ...] = option(
        (), "AOGM's weights (default: 5,10,1,1,1.5,1)", "NS,FN,FP,ED,EA,EC", type=several(number(float, 0), 6)
    )
    partial: bool = option(False, "the truth leaves cells out: do not penalise extra ones")
    foi: int = option(0, "ignore objects wholly within this many pixels of a side", "PIXELS", type=number(int, 0))
    distance: float | None = option(
        None,
        "below which points match, in the unit of x (default: half the typical distance between true points)",
        "D",
        type=number(float, 0, above=True),
    )

    @property
    def form(self) -> Literal["json", "csv", "lines", "defined"]:
        """Of the scores."""
        suffix = Path(self.output).suffix.lower()
        if self.json or suffix == ".json":
            return "json"
        if self.csv or suffix == ".csv":
            return "csv"
        return "lines" if self.metrics else "defined"


def _check_outputs(options: Options) -> None:
    from cellpipe.io.atomic import STANDARD_OUTPUT

    def place(name: str) -> Path | None:
        return None if name in STANDARD_OUTPUT else Path(name).resolve()

    if options.errors and place(options.errors) == place(options.output):
        raise InputError(f"{options.output}: cannot take both the scores and --errors; name another file")
    if options.form == "json" and (options.csv or options.output.lower().endswith(".csv")):
        raise InputError("the scores cannot be both JSON and CSV; let --json or --csv agree with the name after -o")


def run(options: Options) -> None:
    from cellpipe.io.atomic import bytes_writer
    from cellpipe.metrics import measures_named
    from cellpipe.metrics.inputs import evaluation_of, truths_for
    from cellpipe.metrics.sheets import Sheets, is_ours

    sheets = Sheets(measures_named(options.metrics), len(options.inputs) > 1, bool(options.errors))
    truths = truths_for(options.inputs, options.truth)
    _check_outputs(options)
    inputs = [*options.inputs, *truths, *filter(None, [options.labels])]
    write_scores = bytes_writer(options.output, is_ours, options.force, inputs)
    write_errors = bytes_writer(options.errors, is_ours, options.force, inputs) if options.errors else None
    chosen = {name: getattr(options, name) for name in ("weights", "partial", "foi", "distance")}
    for result, truth in zip(options.inputs, truths):
        options.progress(f"scoring {result}")
        sheets.add(result, evaluation_of(result, truth, options.reading, **chosen))
    if write_errors:
        write_errors(sheets.errors())
    write_scores(sheets.scores(options.form))


main = main_for(Options, run)
