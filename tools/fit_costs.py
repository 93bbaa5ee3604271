from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cellpipe.base.errors import InputError

from .command import Reads, main_for, number, one_for_each, option


@dataclass(frozen=True)
class Options(Reads):
    """Fit a cost model for track-graph, or classifiers for track-viterbi, from annotated sequences.

    Beside a folder NN_GT, it takes the masks in NN_ST/SEG or NN_ERR_SEG and the images in NN where they exist.
    Any other tracked sequence is its own masks, or its own points. Each is also thinned in time and damaged, and
    simulated movies are added, so that a small annotation is enough.

    Examples:
      fit-costs MyCells/01_GT MyCells/02_GT -o mine.npz
      track-graph masks --costs mine.npz -o 03_RES
      fit-costs MyCells/01_GT --masks masks --viterbi -o mine.toml
      track-viterbi masks --images 01 --params mine.toml -o 01_RES
    """

    inputs: list[str] = option((), "NN_GT folders or tracked sequences", "TRUTH", args=["inputs"], nargs="*")
    output: str | None = option(None, "the model's file", "MODEL", args=["-o", "--output"])
    masks: list[str] = option((), "the masks, if not beside the truth; once for each", "PATH", nargs="repeat", type=str)
    viterbi: bool = option(
        False, "fit track-viterbi's classifiers, on the sequences as they are, into a file for --params"
    )
    simulated: int = option(400, "the number of simulated movies to add", "N", type=number(int, 0))
    seed: int = option(0, "of the random choices", "N", type=number(int, 0))


def _is_parameter_file(start: bytes) -> bool:
    return start.startswith(b"format_version = ") and b"[track-viterbi]" in start


def _annotated(options: Options) -> Iterator[Any]:
    from cellpipe.io.dataset import read_annotated

    for path, masks in zip(options.inputs, one_for_each(options.inputs, options.masks, "--masks")):
        yield read_annotated(path, options.reading, masks)


def _classifiers(options: Options) -> str:
    from cellpipe.base.parameters import as_toml
    from cellpipe.fit import classifiers
    from cellpipe.io.atomic import bytes_writer
    from cellpipe.link.viterbi import Linking

    if not options.inputs:
        raise InputError("there is nothing to fit on; name a truth")
    write = bytes_writer(options.output or "-", _is_parameter_file, options.force, options.inputs)
    examples = list(_annotated(options))
    write(as_toml({Linking.section: classifiers.fit(examples, options.cores)}).encode())
    return f"fitted on {sum(len(masks) for _, masks, _ in examples)} masks"


def run(options: Options) -> str:
    if options.viterbi:
        return _classifiers(options)
    from cellpipe.fit.costs.fit import fit_costs
    from cellpipe.io.atomic import Output
    from cellpipe.link.graph.costs import is_cost_model

    if options.output is None or options.output == "-":
        raise InputError("the model needs a file; name it with -o")
    if not (options.inputs or options.simulated):
        raise InputError("there is nothing to fit on; name a truth, or allow --simulated movies")
    output = Output(Path(options.output), is_cost_model, options.force, tuple(options.inputs))
    names = ["/".join(Path(path).parts[-2:]) for path in options.inputs]
    model = fit_costs(_annotated(options), options.simulated, options.seed, options.cores, names, options.progress)
    output.write(model.to_bytes())
    return f"fitted {len(model.networks)} networks on {model.fitted_on}"


main = main_for(Options, run)
