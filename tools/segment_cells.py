from dataclasses import dataclass

from .command import Segments, main_for, number, option, summary


@dataclass(frozen=True)
class Options(Segments):
    """Segment cells or nuclei with the shipped network, without annotation or settings.

    It finds the cells' size itself, and says it. Doubtful cells travel beside the masks, for track-graph to take or
    leave.

    Example:
      segment-cells movie.tif | track-graph --images movie.tif -o result.zarr
    """

    diameter: float | None = option(
        None, "of a disc with the typical cell's area (default: from the images)", "PIXELS", type=number(float, 3, 1000)
    )
    model: str | None = option(None, "a model from train-cells (default: the shipped one)", "FILE")
    device: str = option("auto", "cpu, cuda or cuda:N; auto is a GPU if there is one and torch is installed", "DEVICE")


def run(options: Options) -> str:
    from cellpipe.api.cells import network_on
    from cellpipe.model import Sequence
    from cellpipe.model.sequence import CANDIDATES
    from cellpipe.segment.cells import CellSegmenter

    write = options.writer(options.model)
    network = network_on(options.model, options.device, remote=options.scheduler is not None)
    images = options.open()
    options.progress("finding the cells' size")
    segmenter = CellSegmenter.of(network, images.frame, images.grid, options.diameter, options.cores)
    with options.cluster() as workers:
        frames = segmenter.frames(images.frame, workers)
        masks = Sequence.joined(images.grid, options.counted(frames, images.grid.frames))
    write(masks)
    return f"{segmenter}; {summary(masks)}, and {len(masks.aside[CANDIDATES])} doubtful ones"


main = main_for(Options, run)
