import os
import shutil
import subprocess
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Literal

from cellpipe.base.errors import InputError

from .command import Common, main_for, number, option, several


@dataclass(frozen=True)
class Options(Common):
    """Build a submission to the Cell Tracking Challenge, run it, and validate its results.

    OUTPUT/SW gets the scripts and the models, and OUTPUT/DATASET the results, beside links to the inputs.
    A model that is already there is kept; remove it to train again.

    Examples:
      ctc-package test-data -o submission
      ctc-package test-data --method distance --training training-data --configurations GT,allGT+allST -o submission
    """

    input: str | None = option(None, "the folder that holds the data sets", "DATA", args=["input"], nargs="?")
    output: str | None = option(None, "the submission's folder", "OUTPUT", args=["-o", "--output"])
    datasets: tuple[str, ...] = option((), "(default: all that are in DATA)", "NAME,...", type=several(str))
    benchmark: Literal["tracking", "linking"] = option("tracking", "linking starts from NN_ERR_SEG")
    method: Literal["classic", "distance", "embedtrack"] = option("classic", "of segmenting")
    configurations: tuple[str, ...] = option(
        (), "for the generalizability track: GT, ST, GT+ST, allGT, allST, allGT+allST", "NAME,...", type=several(str)
    )
    training: str | None = option(None, "the folder that holds the training data sets (default: DATA)", "FOLDER")
    steps: int | None = option(None, "of training, or sweeps of tuning", "N", type=number(int, 1))
    image: str | None = option(None, "a SIF to put into the submission and to run it with", "SIF")
    no_run: bool = option(False, "only write the scripts")


def _sequences(options: Options, data: Path) -> list[tuple[str, str]]:
    from .submission import CONFIGURATIONS, SEQUENCES, data_sets

    for given, known in ((options.datasets, data_sets()), (options.configurations, CONFIGURATIONS)):
        if unknown := next((name for name in given if name not in known), None):
            raise InputError(f"there is no {unknown!r}; choose from {', '.join(known)}")
    if options.benchmark == "linking" and (options.configurations or options.method != "classic"):
        raise InputError("the linking benchmark gives the masks; leave out --method and --configurations")
    end = "_ERR_SEG" if options.benchmark == "linking" else ""
    found = [(a, b) for a, b in product(options.datasets or data_sets(), SEQUENCES) if (data / a / (b + end)).is_dir()]
    if absent := sorted(set(options.datasets or ["DATASET"] * (not found)) - {name for name, _ in found}):
        raise InputError(f"{data}: has no {absent[0]}/01{end} or 02{end}; give the folder that holds the data sets")
    return found


def _trainings(options: Options, names: list[str], data: Path) -> dict[str, tuple[str, str]]:
    """Each training script's name, its text and the model that it makes."""
    from .submission import SEQUENCES, model_name, outline_kinds, stem, training_script

    scripts = {}
    for name, configuration in product(names, options.configurations or [""] * (options.method != "classic")):
        places = product(names if configuration.startswith("all") else [name], SEQUENCES, outline_kinds(configuration))
        truths = [truth for place in places if (data / (truth := "{}/{}_{}".format(*place)) / "SEG").is_dir()]
        if not truths:
            raise InputError(f"{data / name}: has no outlines for {configuration or 'training'}; check --training")
        text = training_script(options.method, name, configuration, truths, options.steps)
        scripts[f"train-{stem(name, configuration)}.sh"] = text, model_name(options.method, name, configuration)
    return scripts


def _install(texts: dict[str, str], folder: Path, force: bool) -> None:
    from cellpipe.io.atomic import Output, staged

    changed = [
        name for name, text in texts.items() if not (folder / name).is_file() or (folder / name).read_text() != text
    ]
    for output in [Output(folder / name, Path.is_file, force) for name in changed]:
        with staged(output) as (path,):
            path.write_text(texts[output.path.name])
            path.chmod(0o755 if output.path.suffix == ".sh" else 0o644)


def _validate(result: Path, images: Path, options: Options) -> None:
    """Reading checks the challenge's rules for tracks."""
    from cellpipe.io import Reading, open_images, read_sequence
    from cellpipe.measure.describe import challenge_notes

    tracked = read_sequence(result, reading := Reading(workers=options.cores))
    open_images(images, reading).grid.frames_in(tracked.grid, str(result))
    if notes := challenge_notes(tracked):
        options.warn(f"{result}: the challenge's programs may refuse it: {'; '.join(notes[:3])}")


def run(options: Options) -> str:
    from .submission import entry_script, model_name, shared_files

    if options.input is None or options.output is None:
        raise InputError("name the folder with the data sets, and the submission's with -o")
    data, root, training = Path(options.input), Path(options.output), Path(options.training or options.input)
    sequences = _sequences(options, data)
    trainings = _trainings(options, list(dict(sequences)), training)
    runs = {
        "-".join(filter(None, (*s, c))) + ".sh": (*s, c) for s, c in product(sequences, options.configurations or [""])
    }
    results = {script: root / name / f"{nn}_RES{f'-{c}' * bool(c)}" for script, (name, nn, c) in runs.items()}
    if not (options.force or options.no_run) and (old := next(filter(Path.exists, results.values()), None)):
        raise InputError(f"{old}: exists; add --force to replace it")
    methods = ["embedtrack", "distance", "classic"]  # as the driver prefers them
    for (name, _, configuration), method in product(runs.values(), methods[: methods.index(options.method)]):
        if (other := root / "SW" / model_name(method, name, configuration)).exists():
            raise InputError(f"{other}: would be used in place of --method {options.method}; move it away")
    texts = shared_files() | {script: entry_script(options.benchmark, *run) for script, run in runs.items()}
    _install(texts | {script: text for script, (text, _) in trainings.items()}, root / "SW", options.force)
    if options.image:
        from cellpipe.io.atomic import Output, staged

        with staged(Output(root / "SW/cellpipe.sif", Path.is_file, options.force)) as (path,):
            shutil.copy(options.image, path)
    for (name, nn), end in product(sequences, ("", "_ERR_SEG", "_GT")):
        if (source := data / name / (nn + end)).is_dir() and not (link := root / name / source.name).exists():
            link.parent.mkdir(exist_ok=True)
            link.symlink_to(source.resolve())
    if options.no_run:
        return f"wrote {len(runs)} entry scripts"
    due = [script for script, (_, model) in trainings.items() if not (root / "SW" / model).exists()]
    environment = os.environ | {"TRAINING": str(training.resolve())}
    for script in (*due, *runs):
        if subprocess.call(["sh", script], cwd=root / "SW", env=environment, stdin=subprocess.DEVNULL):
            raise InputError(f"{root / 'SW' / script}: failed; mend what it says above, and run again with --force")
        if script in runs:
            _validate(results[script], root.joinpath(*runs[script][:2]), options)
    return f"trained {len(due)} models; ran {len(runs)} entry scripts, whose results are valid"


main = main_for(Options, run)
