from dataclasses import dataclass

from .command import Transforms, main_for, number, option, summary


@dataclass(frozen=True)
class Options(Transforms):
    """Link masks by their largest overlap: a baseline that repairs nothing.

    Example:
      track-overlap masks -o 01_RES
    """

    min_overlap: float = option(
        0.0, "the least share of an object that its parent must cover", "F", type=number(float, 0, 1)
    )


def run(options: Options) -> str:
    from cellpipe.link.overlap import track_overlap

    write = options.writer()
    tracked = track_overlap(options.read(), options.min_overlap)
    write(tracked)
    return summary(tracked)


main = main_for(Options, run)
