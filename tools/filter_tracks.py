import math
from dataclasses import dataclass

from .command import Transforms, frame_range, main_for, number, option, summary

_SIZE = number(float, 0)
_INTENSITY = number(float, -math.inf)


@dataclass(frozen=True)
class Options(Transforms):
    """Keep part of a sequence; the lineage stays valid.

    Filters apply in the order below. By size and intensity, a tracked cell stays or goes as a whole, by its median.

    Examples:
      track-graph masks | filter-tracks --foi 25 --min-length 3 -o 01_RES
      filter-tracks result.zarr --images movie.tif --channel GFP --min-intensity 400 -o green.zarr
    """

    seeds: str | None = option(None, "keep the lineages that start at this movie's or image's first markers", "PATH")
    min_size: float | None = option(None, "drop smaller cells", "VOXELS", type=_SIZE)
    max_size: float | None = option(None, "drop larger cells", "VOXELS", type=_SIZE)
    images: str | None = option(None, "the raw images, for the intensity", "PATH")
    min_intensity: float | None = option(None, "drop cells with a lower mean", "COUNTS", type=_INTENSITY)
    max_intensity: float | None = option(None, "drop cells with a higher mean", "COUNTS", type=_INTENSITY)
    frames: tuple[int | None, int | None] = option(
        (None, None), "keep these frames, both included", "FIRST:LAST", type=frame_range
    )
    stride: int = option(1, "keep every Nth frame", "N", type=number(int, 1))
    foi: int = option(
        0, "drop objects that lie wholly within this many pixels of a side", "PIXELS", type=number(int, 0)
    )
    min_length: int = option(1, "drop lone tracks and dead-end twigs of fewer frames", "N", type=number(int, 1))
    renumber: bool = option(False, "number the kept frames from 0")


def run(options: Options) -> str:
    from cellpipe.api.filtering import filter_tracks

    write = options.writer(options.seeds, options.images)
    sized = options.min_size is not None or options.max_size is not None
    given = options.read(points=not (options.seeds or options.images or options.foi or sized))
    kept = filter_tracks(
        given,
        options.images,
        seeds=options.seeds,
        min_size=options.min_size,
        max_size=options.max_size,
        min_intensity=options.min_intensity,
        max_intensity=options.max_intensity,
        frames=options.frames,
        stride=options.stride,
        foi=options.foi,
        min_length=options.min_length,
        renumber=options.renumber,
        reading=options.reading,
    )
    write(kept)
    return f"{summary(kept)}; dropped {len(given.objects) - len(kept.objects)} objects"


main = main_for(Options, run)
