from dataclasses import dataclass

from .command import Segments, main_for, number, option, summary
from .parameters import TakesParameters, print_params, print_params_option


@dataclass(frozen=True)
class Options(TakesParameters, Segments):
    """Segment cells by filters, thresholds and watersheds, without any training.

    With no preset, it estimates the settings for bright nuclei or compact cells from the images, and refuses
    images that do not suit it.

    Examples:
      segment-classic 01 | track-viterbi -o 01_RES
      segment-classic 01 --preset Fluo-N2DL-HeLa --set min_area=50 -o masks
    """

    print_params: bool = print_params_option()
    block: float = option(
        20, "cut larger frames into blocks of this many million voxels", "N", type=number(float, 0, above=True)
    )
    overlap: float | None = option(
        None, "how far blocks reach into each other (default: by the filters)", "PIXELS", type=number(float, 0)
    )


def run(options: Options) -> str | None:
    from cellpipe.model import Sequence
    from cellpipe.model.spool import spooled
    from cellpipe.segment.classic import Segmenter, Segmenting, segment_classic

    stored = options.stored(Segmenting)[Segmenting.section]
    changes = options.changes(Segmenting)
    if options.print_params and options.input == "-":
        print_params(Segmenting.of(stored | changes))
        return None
    write = None if options.print_params else options.writer(options.params)
    images = options.open()
    options.progress("measuring")
    segmenter = Segmenter.of(images.frame, images.grid, changes, options.cores, stored)
    if write is None:
        print_params(segmenter.settings)
        return None
    with options.cluster() as workers:
        frames = segment_classic(images.frame, segmenter, workers, round(options.block * 1e6), options.overlap)
        masks = Sequence(spooled(images.grid, options.counted(frames, images.grid.frames)))
    write(masks)
    return summary(masks)


main = main_for(Options, run)
