from dataclasses import dataclass
from typing import Literal

from .command import Reads, frame_range, main_for, number, option


@dataclass(frozen=True)
class Options(Reads):
    """Fine-tune the network of segment-cells on cells that you outlined.

    One or two frames are enough. A frame without masks counts as not outlined. It needs PyTorch, and some minutes.

    Example:
      train-cells labels.tif --images movie.tif -o mine.onnx
      segment-cells movie.tif --model mine.onnx | track-graph --images movie.tif -o result.zarr
    """

    inputs: list[str] = option(
        (), "label images, Zarr images with labels, or data-set folders", "DATA", args=["inputs"], nargs="*"
    )
    output: str | None = option(
        None,
        "the model's file; MODEL.csv gets the log, and MODEL.resume the checkpoint",
        "MODEL",
        args=["-o", "--output"],
    )
    images: list[str] = option(
        (), "the images of DATA that are only masks; once for each", "PATH", nargs="repeat", type=str
    )
    model: str | None = option(None, "start from this model (default: the shipped one)", "FILE")
    outlines: Literal["GT+ST", "GT", "ST"] = option("GT+ST", "in a data-set folder: gold outlines, silver ones or both")
    frames: tuple[int | None, ...] = option(
        (None, None), "use only these, both included", "FIRST:LAST", type=frame_range
    )
    partial: bool = option(False, "only some cells of a frame are outlined: learn only at and around them")
    steps: int | None = option(None, "of training (default: 300)", "N", type=number(int, 1))
    seed: int = option(0, "of the random choices", "N", type=number(int, 0, 2**62))
    resume: bool = option(False, "go on from MODEL.resume, if it exists")
    device: str = option("auto", "cpu, cuda or cuda:N; auto is a GPU if there is one", "DEVICE")


def run(options: Options) -> str:
    from cellpipe.fit.cells import fine_tune

    return fine_tune(
        options.inputs,
        options.output or "-",
        images=options.images,
        model=options.model,
        outlines=options.outlines,
        frames=options.frames,
        partial=options.partial,
        steps=options.steps,
        seed=options.seed,
        reading=options.reading,
        resume=options.resume,
        force=options.force,
        device=options.device,
        workers=options.cores,
        progress=options.progress,
        warn=options.warn,
    )


main = main_for(Options, run)
