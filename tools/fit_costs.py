from dataclasses import dataclass
from pathlib import Path

from cellpipe import InputError

from .command import Reads, main_for, number, option


@dataclass(frozen=True)
class Options(Reads):
    """Fit a cost model for track-graph from annotated sequences.

    Beside a folder NN_GT, it takes the masks in NN_ST/SEG or NN_ERR_SEG and the images in NN where they exist.
    Any other tracked sequence is its own masks. Each is also thinned in time and damaged, and simulated
    movies are added, so that a small annotation is enough.

    Example:
      fit-costs MyCells/01_GT MyCells/02_GT -o mine.npz
      track-graph masks --costs mine.npz -o 03_RES
    """

    inputs: list[str] = option((), "NN_GT folders or tracked sequences", "TRUTH", args=["inputs"], nargs="*")
    output: str | None = option(None, "the model's file", "MODEL", args=["-o", "--output"])
    simulated: int = option(100, "the number of simulated movies to add", "N", type=number(int, 0))
    seed: int = option(0, "of the random choices", "N", type=number(int, 0))


def _is_model(path: Path) -> bool:
    from zipfile import ZipFile, is_zipfile

    if not (path.is_file() and is_zipfile(path)):
        return False
    with ZipFile(path) as archive:
        return "cellpipe_costs.npy" in archive.namelist()


def run(options: Options) -> str:
    from cellpipe.io.atomic import Output
    from cellpipe.io.dataset import read_annotated
    from cellpipe.link.graph import CostModel
    from cellpipe.link.graph.learned.examples import examples_from
    from cellpipe.link.graph.learned.fit import fit

    if options.output is None or options.output == "-":
        raise InputError("the model needs a file; name it with -o")
    if not (options.inputs or options.simulated):
        raise InputError("there is nothing to fit on; name a truth, or allow --simulated movies")
    output = Output(Path(options.output), _is_model, options.force, tuple(options.inputs))
    options.progress("making examples")
    annotated = (read_annotated(path, options.reading) for path in options.inputs)
    examples = examples_from(annotated, options.simulated, options.seed, options.cores)
    networks = fit(examples, options.seed, options.cores, lambda name: options.progress(f"fitting {name}"))
    names = ["/".join(Path(path).parts[-2:]) for path in options.inputs]
    model = CostModel(networks, ", ".join([*names, f"{options.simulated} simulated movies"]))
    with output.staged() as path:
        path.write_bytes(model.to_bytes())
    return f"fitted on {len(examples)} examples with {sum(len(example.masks) for example in examples)} masks"


main = main_for(Options, run)
