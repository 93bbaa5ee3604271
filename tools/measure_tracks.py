import sys
from dataclasses import dataclass
from typing import TYPE_CHECKING

from cellpipe.base.errors import InputError

from .command import Reads, main_for, number, option

if TYPE_CHECKING:
    from cellpipe.api.plate import Totals


@dataclass(frozen=True)
class Options(Reads):
    """Measure shapes, intensities, cycle lengths and speeds, into CSV tables.

    Several results give one table of each kind, with a column for the source.

    Examples:
      measure-tracks result.zarr --images movie.tif -o cells.csv --tracks tracks.csv
      measure-tracks wells/*.zarr --images plate.nd2 -o cells.csv --quality wells.csv
    """

    inputs: list[str] = option(("-",), "results, in any format (default: -)", "RESULT", args=["inputs"], nargs="*")
    output: str | None = option(None, "a row for each object (default: -)", "FILE", args=["-o", "--output"])
    tracks: str | None = option(None, "a row for each track", "FILE")
    frames: str | None = option(None, "a row for each frame", "FILE")
    quality: str | None = option(None, "a row for each result, by which an empty or failed one stands out", "FILE")
    images: list[str] | None = option(
        None,
        "the raw images; repeat it for further channels of one result, or once for each result",
        "PATH",
        nargs="repeat",
        type=str,
    )
    channel: str | None = option(None, "of a file of masks; every channel of --images is measured", "N|NAME")
    ring: float = option(3, "the width of the ring around each mask", "PIXELS", type=number(float, 0, 50, above=True))
    foi: int = option(0, "a track that ends this near a side leaves the view", "PIXELS", type=number(int, 0))
    keep_going: bool = option(False, "list a missing or unreadable result in --quality, and measure the others")


def _targets(options: Options) -> dict[str, str]:
    named = {"objects": options.output, "tracks": options.tracks, "frames": options.frames, "quality": options.quality}
    targets = {kind: target for kind, target in named.items() if target is not None}
    output_is_taken = "-" in targets.values() or (targets and sys.stdout.isatty())
    if "objects" not in targets and not output_is_taken:
        targets["objects"] = "-"
    return targets


def _summary(totals: "Totals") -> str:
    parts = [f"{totals.objects} objects, {totals.tracks} tracks"]
    if any(totals.channel_names):
        parts.append(", ".join(f"c{number} is {name}" for number, name in enumerate(totals.channel_names) if name))
    if totals.statuses:
        parts.append("results: " + ", ".join(f"{count} {status}" for status, count in totals.statuses.items()))
    if totals.lacks_interval:
        parts.append("times are in frames, since the interval is not known: give --interval for minutes")
    if totals.lacks_depth:
        parts.append("voxels count as cubes, since their depth is not known: give --spacing")
    return "; ".join(parts)


def run(options: Options) -> str:
    from cellpipe.api.measuring import Measuring
    from cellpipe.api.plate import TableFiles

    if options.keep_going and options.quality is None:
        raise InputError("--keep-going lists the results that it leaves out in a table; name it with --quality")
    results = list(options.inputs)
    images = options.images or []
    files = TableFiles(_targets(options), options.force, filter(None, [*results, *images, options.labels]))
    measuring = Measuring(options.reading, options.ring, options.foi, options.counted)
    with_source = len(results) > 1 or options.quality is not None
    totals = files.write(measuring.each(results, images, options.keep_going), with_source)
    if totals.absent:
        options.warn(f"{len(totals.absent)} of {len(results)} results are left out; {options.quality} says why")
    return _summary(totals)


main = main_for(Options, run)
