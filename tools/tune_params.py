from dataclasses import dataclass
from typing import Literal

from .command import Reads, main_for, number, one_for_each, option
from .parameters import TakesParameters


@dataclass(frozen=True)
class Options(TakesParameters, Reads):
    """Search for the parameters that score best on annotated sequences.

    Beside a folder NN_GT, it takes the images in NN and, for a tracker, the masks in NN_ST/SEG or NN_ERR_SEG.
    It starts from --preset, --params and --set, or else from the tool's own estimates.

    Examples:
      tune-params MyCells/01_GT MyCells/02_GT -o mine.toml
      tune-params MyCells/01_GT --tool track-viterbi --masks masks --params mine.toml -o both.toml
    """

    inputs: list[str] = option((), "NN_GT or NN_ST folders, outlines, or tracks", "TRUTH", args=["inputs"], nargs="*")
    output: str = option("-", "the file for --params", "FILE", args=["-o", "--output"])
    tool: Literal["segment-classic", "track-viterbi", "track-graph", "track-overlap"] = option(
        "segment-classic", "to tune"
    )
    measure: str | None = option(
        None,
        "SEG+DET is 0.9 relaxed SEG + 0.1 DET (default: that for the segmenter, TRA for a tracker)",
        "SEG|SEG+DET|LNK|TRA",
        choices=("SEG", "SEG+DET", "LNK", "TRA"),
    )
    images: list[str] = option(
        (), "the images, if not beside the truth; once for each", "PATH", nargs="repeat", type=str
    )
    masks: list[str] = option((), "the masks to track, likewise", "PATH", nargs="repeat", type=str)
    costs: str | None = option(
        None, "link with track-graph and these costs: learned, paper, or a file from fit-costs", "COSTS"
    )
    tune: str | None = option(None, "the parameters, with commas (default: the numbers in use)", "NAMES")
    foi: int = option(0, "score only objects with a pixel this far from the sides", "PIXELS", type=number(int, 0))
    sweeps: int = option(25, "how often each parameter is tried", "N", type=number(int, 0))
    time_limit: float | None = option(
        None, "stop after this long, with the best so far", "SECONDS", type=number(float, 0)
    )


def run(options: Options) -> str:
    from cellpipe.base.parameters import as_toml, is_parameter_file
    from cellpipe.fit.search import Annotated, Search, parameters_of
    from cellpipe.io.atomic import bytes_writer

    images = one_for_each(options.inputs, options.images, "--images")
    masks = one_for_each(options.inputs, options.masks, "--masks")
    inputs = filter(None, [*options.inputs, *images, *masks, options.params, options.costs])
    write = bytes_writer(options.output, is_parameter_file, options.force, inputs)
    kind = parameters_of(options.tool)
    search = Search(
        tool=options.tool,
        stored=options.stored(kind, required=False),
        changes=options.changes(kind),
        measure=options.measure,
        costs=options.costs,
        tune=[name.strip() for name in options.tune.split(",")] if options.tune else (),
        foi=options.foi,
        sweeps=options.sweeps,
        time_limit=options.time_limit,
    )
    with options.cluster() as workers:
        tuned = search.run(
            list(map(Annotated, options.inputs, images, masks)), options.reading, workers, options.progress
        )
    write(as_toml(tuned.parameters).encode())
    return f"{tuned.measure} went from {tuned.before:.4f} to {tuned.after:.4f} in {tuned.sweeps} sweeps"


main = main_for(Options, run)
