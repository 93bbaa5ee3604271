from dataclasses import dataclass

from .command import Transforms, frame_range, main_for, number, option, summary


@dataclass(frozen=True)
class Options(Transforms):
    """Keep part of a sequence; the lineage stays valid.

    Filters apply in the order --seeds, --frames, --stride, --foi, --min-length.

    Example:
      track-graph masks | filter-tracks --foi 25 --min-length 3 -o 01_RES
    """

    seeds: str | None = option(None, "keep the lineages that start at this movie's or image's first markers", "PATH")
    frames: tuple[int | None, ...] = option(
        (None, None), "keep these frames, both included", "FIRST:LAST", type=frame_range
    )
    stride: int = option(1, "keep every Nth frame", "N", type=number(int, 1))
    foi: int = option(
        0, "drop objects that lie wholly within this many pixels of a side", "PIXELS", type=number(int, 0)
    )
    min_length: int = option(1, "drop tracks of fewer frames", "N", type=number(int, 1))
    renumber: bool = option(False, "number the kept frames from 0")


def run(options: Options) -> str:
    from cellpipe.io.dataset import read_seeds
    from cellpipe.measure import filter

    write = options.writer(options.seeds)
    kept = given = options.read(points=not (options.seeds or options.foi))
    if options.seeds:
        kept = filter.from_seeds(kept, read_seeds(options.seeds, kept.grid, options.reading))
    if options.frames != (None, None) or options.stride > 1:
        kept = filter.some_frames(kept, options.frames[0], options.frames[1], options.stride)
    if options.foi:
        kept = filter.in_field(kept, options.foi)
    if options.min_length > 1:
        kept = filter.long_tracks(kept, options.min_length)
    write(filter.renumbered(kept) if options.renumber else kept)
    return f"{summary(kept)}; dropped {len(given.objects) - len(kept.objects)} objects"


main = main_for(Options, run)
