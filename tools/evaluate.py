import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from cellpipe.base.errors import InputError

from .command import Reads, main_for, number, option, output_option, several

if TYPE_CHECKING:
    from cellpipe.metrics import Evaluation


@dataclass(frozen=True)
class Options(Reads):
    """Score a result against the truth.

    Several results give one CSV table, with a row of means.

    Examples:
      evaluate 01_RES --truth 01_GT --errors errors.csv
      evaluate */0?_RES --metrics DET,TRA,BC -o scores.csv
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


def _measures(wanted: str | None) -> list[str]:
    from cellpipe.metrics import MEASURES

    names: list[str] = []
    for name in (wanted or "").upper().replace(",", " ").split():
        if name != "BC" and name not in MEASURES:
            raise InputError(f"--metrics: there is no measure {name}; choose from {', '.join(MEASURES)}")
        family = {"BC": "BC(", "AOGM": "AOGM"}.get(name)
        names += [known for known in MEASURES if known.startswith(family)] if family else [name]
    return list(dict.fromkeys(names or MEASURES))


def _truths(options: Options) -> list[str]:
    if options.truth is None:
        if not all(re.match(r"[0-9]+_RES", Path(result).name) for result in options.inputs):
            raise InputError("--truth is missing; name the truth, as in --truth 01_GT")
        return [str(path.with_name(path.name.partition("_")[0] + "_GT")) for path in map(Path, options.inputs)]
    if len(options.truth) not in (1, len(options.inputs)):
        raise InputError(f"{len(options.inputs)} results have {len(options.truth)} truths; give one, or one for each")
    return options.truth * (len(options.inputs) // len(options.truth))


def _evaluations(options: Options, truths: list[str]) -> Iterator["Evaluation"]:
    from cellpipe.io.dataset import open_truth
    from cellpipe.io.readers import read_sequence, with_masks
    from cellpipe.metrics import Evaluation, Weights

    for name, path in zip(options.inputs, truths):
        options.progress(f"scoring {name}")
        truth_for = open_truth(path, options.reading)
        result = with_masks(read_sequence(name, options.reading), name)
        evaluation = Evaluation(result, truth_for(result.grid), Weights(*options.weights), options.partial)
        yield evaluation.in_field(options.foi) if options.foi else evaluation


def run(options: Options) -> None:
    from cellpipe.io.atomic import text_writer
    from cellpipe.io.tables import as_csv, as_lines, with_means
    from cellpipe.metrics.listing import COLUMNS, list_errors

    names, truths, many = _measures(options.metrics), _truths(options), len(options.inputs) > 1
    if options.errors == options.output:
        raise InputError(f"{options.output}: cannot take both the scores and --errors; name another file")
    write = text_writer(options.output, options.force, [*options.inputs, *truths])
    write_errors = text_writer(options.errors, options.force, [*options.inputs, *truths]) if options.errors else None
    rows, errors = [], []
    for name, evaluation in zip(options.inputs, _evaluations(options, truths)):
        rows.append({"sequence": name} | evaluation.scores(names))
        errors += [{"sequence": name} | error for error in list_errors(evaluation)] if write_errors else []
    if write_errors:
        write_errors(as_csv(errors, ["sequence"] * many + list(COLUMNS)))
    suffix = Path(options.output).suffix.lower()
    if options.json or suffix == ".json":
        write("".join(json.dumps({key: row[key] for key in ["sequence"] * many + names}) + "\n" for row in rows))
    elif options.csv or suffix == ".csv" or many:
        write(as_csv(with_means(rows, "sequence") if many else rows, ["sequence", *names]))
    else:
        write(as_lines({name: rows[0][name] for name in names if options.metrics or rows[0][name] is not None}))


main = main_for(Options, run)
