from dataclasses import dataclass

from .command import Transforms, main_for, option, repair_summary
from .parameters import TakesParameters, print_params, print_params_option


@dataclass(frozen=True)
class Options(TakesParameters, Transforms):
    """Link masks by adding the likeliest track again and again; split clusters and merge fragments.

    With no preset it estimates the motion from the masks, and drops none.

    Examples:
      segment-classic 01 --preset Fluo-N2DL-HeLa | track-viterbi --preset Fluo-N2DL-HeLa -o 01_RES
      track-viterbi masks --set phd=true --seeds 01_GT -o 01_RES
    """

    print_params: bool = print_params_option()
    images: str | None = option(None, "the raw images, for classifiers that look at pixels", "PATH")
    seeds: str | None = option(None, "keep the lineages that start at this movie's or image's first markers", "PATH")
    keep_masks: bool = option(False, "only link: change, add and drop no mask")


def run(options: Options) -> str | None:
    from cellpipe.io import calibrated, frames_for, open_images
    from cellpipe.io.dataset import read_seeds
    from cellpipe.link.reviewed import refuse_reviewed
    from cellpipe.link.viterbi import Linking, completed, track_viterbi

    settings = Linking.of(options.stored(Linking)[Linking.section] | options.changes(Linking))
    if options.print_params:
        print_params(settings if options.input == "-" else completed(settings, options.read(relinks=True).objects))
        return None
    write = options.writer(options.images, options.seeds, options.params)
    images = open_images(options.images, options.reading) if options.images else None
    masks = calibrated(options.read(points=not (images or options.seeds), relinks=True), images)
    refuse_reviewed(masks, "track-viterbi")
    seeds = read_seeds(options.seeds, masks.grid, options.reading) if options.seeds else None
    options.progress("linking")
    image = frames_for(images, masks.grid) if images else None
    tracked = track_viterbi(masks, settings, image, options.keep_masks, seeds, options.cores)
    write(tracked)
    return repair_summary(tracked, masks)


main = main_for(Options, run)
