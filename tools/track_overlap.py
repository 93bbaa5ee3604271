from dataclasses import dataclass

from .command import Transforms, main_for, number, option, summary
from .parameters import params_option, settings_from


@dataclass(frozen=True)
class Options(Transforms):
    """Link masks by their largest overlap: a baseline that repairs nothing.

    Example:
      track-overlap masks -o 01_RES
    """

    min_overlap: float | None = option(
        None, "the least share of an object that its parent must cover (default: 0)", "F", type=number(float, 0, 1)
    )
    params: str | None = params_option()


def run(options: Options) -> str:
    from cellpipe.link.overlap import Overlapping
    from cellpipe.link.trackers import Tracker

    settings = settings_from(options.params, Overlapping, min_overlap=options.min_overlap)
    write = options.writer(options.params)
    tracked = Tracker(settings)(options.read(relinks=True))
    write(tracked)
    return summary(tracked)


main = main_for(Options, run)
