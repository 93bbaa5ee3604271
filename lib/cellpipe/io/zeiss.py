"""Zeiss's CZI files, through pylibCZIrw, which also decompresses them and joins a mosaic's tiles."""

from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from pylibCZIrw import czi

from cellpipe.base.errors import InputError
from cellpipe.io import units
from cellpipe.io.reading import Reading
from cellpipe.io.recording import Facts, Recording, Series, by_planes, split_series

_VIEWS = "RIHVB"  # rotations, illuminations, phases, views and blocks: each is a movie of its own
_WIDEST_PIXEL = 0.01  # metres; a wider one is in µm, as pylibCZIrw's manual asks of those who write files


def series_in(path: Path, reading: Reading) -> list[Series]:
    """A series for each scene, and for each view of it."""
    file = czi.CziReader(str(path))
    metadata = ElementTree.fromstring(file.raw_metadata)
    names = {
        int(scene.get("Index", -1)): scene.get("Name", "") for scene in metadata.iterfind(".//Dimensions/S//Scene")
    }
    extents = {axis: stop - start for axis, (start, stop) in file.total_bounding_box.items()}
    views = "".join(axis for axis in _VIEWS if extents.get(axis, 1) > 1)
    regions = file.scenes_bounding_rectangle_no_pyramid or {None: file.total_bounding_rectangle_no_pyramid}
    series = []
    for scene, region in sorted(regions.items()):
        open_scene = partial(_recording, file, scene, region, views, _facts(metadata))
        series += split_series(names.get(scene, ""), views, [extents[axis] for axis in views], views, open_scene)
    return series


def _recording(file: Any, scene: int | None, region: Any, views: str, facts: Facts) -> Recording:
    axes = views + "TCZ"
    present = _planes(file, scene, axes)
    steps = [sorted({place[axis] for place in present}) for axis in range(len(axes))]
    planes_at: dict[int, int] = defaultdict(int)
    for place in present:
        planes_at[place[len(views)]] += 1
    times = steps[len(views)]
    if planes_at[times[-1]] < min(planes_at[t] for t in times[:-1] or times):
        times.pop()  # the acquisition was stopped within its last frame
    is_colour = any(kind.startswith("Bgr") for kind in file.pixel_types.values())
    if is_colour and len(steps[-2]) > 1:
        raise InputError("it has several channels in colour; export one from ZEN as OME-TIFF")
    shape = (*map(len, steps), region.h, region.w, 3 if is_colour else 1)

    def plane(place: tuple[int, ...]) -> np.ndarray:
        stored = tuple(along[step] for along, step in zip(steps, place))
        if stored not in present:
            # The library would give a black plane.
            raise InputError(f"channel {place[-2]} was not taken at slice {place[-1]} of this frame; choose another")
        return file.read(roi=region, plane=dict(zip(axes, stored)), scene=scene)[..., ::-1]

    recording = Recording(axes + "YXS", shape, by_planes(shape, len(axes), plane), facts, is_certain=True)
    # Axes of length 1 are left out, as other readers do, so that --axes means the same for all files.
    return recording.at({axis: 0 for axis, size in enumerate(shape) if size == 1 and recording.axes[axis] not in "YX"})


def _planes(file: Any, scene: int | None, axes: str) -> set[tuple[int, ...]]:
    """The places along `axes` at which a scene has pixels."""
    present = set()

    def note(_: int, block: Any) -> bool:
        place = block.coordinate.to_dict()
        if scene is None or place.get("S", scene) == scene:
            present.add(tuple(place.get(axis, 0) for axis in axes))
        return True

    file.enumerate_subblocks(note)
    return present


def _facts(metadata: ElementTree.Element) -> Facts:
    sizes = {}
    for distance in metadata.iterfind("Metadata/Scaling/Items/Distance"):
        size = float(distance.findtext("Value") or 0)
        sizes[distance.get("Id", "")] = (size if size > _WIDEST_PIXEL else size * 1e6, "µm")
    dimensions = "Metadata/Information/Image/Dimensions"
    planned = units.seconds(metadata.findtext(f"{dimensions}/T/Positions/Interval/Increment") or None, "s")
    if (
        planned is None
        and (span := metadata.find(".//TimeSeriesSetup[@IsActivated='true']/Interval/TimeSpan")) is not None
    ):
        planned = units.seconds(span.findtext("Value") or None, span.findtext("DefaultUnitFormat"))
    stamps = [float(offset) for offset in metadata.findtext(f"{dimensions}/T/Positions/List/Offsets", "").split()]
    names = [channel.get("Name", "") for channel in metadata.iterfind(f"{dimensions}/Channels/Channel")]
    return Facts(sizes, units.interval_of(planned, dict(enumerate(stamps))), names)
