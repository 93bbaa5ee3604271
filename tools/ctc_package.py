from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from cellpipe.base.errors import InputError

from .command import Common, main_for, number, option, several


@dataclass(frozen=True)
class Options(Common):
    """Build a submission to the Cell Tracking Challenge, run it, and validate its results.

    OUTPUT/SW gets the scripts, the program and the models, and OUTPUT/DATASET the results, beside links to the
    inputs. A model that is already there is kept, unless it learnt from other data; remove it to train again.

    Examples:
      ctc-package test-data -o submission
      ctc-package test-data --method distance --training training-data --configurations GT,allGT+allST -o submission
    """

    input: str | None = option(None, "the folder that holds the data sets", "DATA", args=["input"], nargs="?")
    output: str | None = option(None, "the submission's folder", "OUTPUT", args=["-o", "--output"])
    datasets: tuple[str, ...] = option((), "(default: all that are in DATA)", "NAME,...", type=several(str))
    benchmark: Literal["tracking", "linking"] = option("tracking", "linking starts from NN_ERR_SEG")
    method: str | None = option(
        None,
        "of segmenting (default: classic or cells, as datasets.tsv says for each data set)",
        "classic|cells|distance|embedtrack",
        choices=("classic", "cells", "distance", "embedtrack"),
    )
    configurations: tuple[str, ...] = option(
        (), "for the generalizability track: GT, ST, GT+ST, allGT, allST, allGT+allST", "NAME,...", type=several(str)
    )
    training: str | None = option(None, "the folder that holds the training data sets (default: DATA)", "FOLDER")
    steps: int | None = option(None, "of training, or sweeps of tuning", "N", type=number(int, 1))
    image: str | None = option(None, "a SIF to put into the submission and to run it with (default: a wheel)", "SIF")
    no_run: bool = option(False, "only write the scripts")


def run(options: Options) -> str:
    from cellpipe.challenge.submission import Submission

    if options.input is None or options.output is None:
        raise InputError("name the folder with the data sets, and the submission's with -o")
    submission = Submission(
        data=Path(options.input),
        datasets=options.datasets,
        benchmark=options.benchmark,
        method=options.method,
        configurations=options.configurations,
        training=Path(options.training) if options.training else None,
        steps=options.steps,
        image=options.image,
    )
    built = submission.build(Path(options.output), options.force, options.no_run, options.cores, options.warn)
    if options.no_run:
        return f"wrote {len(built.entries)} entry scripts"
    return f"trained {built.trained} models; ran {len(built.entries)} entry scripts, whose results are valid"


main = main_for(Options, run)
