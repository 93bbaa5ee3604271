"""Zeiss's CZI files, through czifile, which also decompresses them and joins a mosaic's tiles."""

import weakref
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import czifile
import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.io import units
from cellpipe.io.reading import Reading
from cellpipe.io.recording import Facts, Recording, Series, by_planes, split_series

_VIEWS = "RIHVB"  # rotations, illuminations, phases, views and blocks: each is a movie of its own
_WIDEST_PIXEL = 0.01  # metres; a wider one is in µm, as the manual of Zeiss's library asks of those who write files


class _File:
    """An open file that closes when the last reader lets go of it."""

    def __init__(self, path: Path) -> None:
        self.czi: Any = czifile.CziFile(path)
        weakref.finalize(self, self.czi.close)
        self.czi.set_lock(True)  # planes are read from several threads


def series_in(path: Path, reading: Reading) -> list[Series]:
    """A series for each scene, and for each view of it."""
    file = _File(path)
    _check_whole(file.czi)
    metadata = ElementTree.fromstring(file.czi.metadata())
    names = {
        int(scene.get("Index", -1)): scene.get("Name", "") for scene in metadata.iterfind(".//Dimensions/S//Scene")
    }
    facts = _facts(metadata)
    series = []
    for number, scene in file.czi.scenes.items():
        views = "".join(axis for axis in _VIEWS if scene.sizes.get(axis, 1) > 1)
        open_scene = partial(_recording, file, scene, views, facts)
        series += split_series(names.get(number, ""), views, [scene.sizes[axis] for axis in views], views, open_scene)
    return series


def _check_whole(czi: Any) -> None:
    """czifile would give the planes that it can find, as if they were all."""
    if not 0 < czi.header.directory_position < czi.filesize:
        raise InputError("it is cut short, or still being written; copy it again")
    listed = czifile.CziSegment(czi, czi.header.directory_position).data()
    if czi.header.file_part or len(getattr(listed, "entries", ())) != len(czi.subblock_directory):
        raise InputError("it is one of several files of a movie; save the movie from ZEN as a single file")


def _recording(file: _File, scene: Any, views: str, facts: Facts) -> Recording:
    axes = views + "TCZ"
    tiles_at = _tiles_by_plane(scene, axes)
    steps = [sorted({place[axis] for place in tiles_at}) for axis in range(len(axes))]
    planes_at = Counter(place[len(views)] for place in tiles_at)
    times = steps[len(views)]
    if planes_at[times[-1]] < min(planes_at[t] for t in times[:-1] or times):
        times.pop()  # the acquisition was stopped within its last frame
    pixel_types = {tile.pixel_type for tile in scene.directory_entries}
    samples = max(kind.samples for kind in pixel_types)
    if samples > 1 and len(steps[-2]) > 1:
        raise InputError("it has several channels in colour; export one from ZEN as OME-TIFF")
    dtype = np.result_type(*(kind.dtype for kind in pixel_types))  # channels may differ in bit depth
    *_, width, height = scene.bbox
    shape = (*map(len, steps), height, width, samples)

    def plane(place: tuple[int, ...]) -> np.ndarray:
        stored = tuple(along[step] for along, step in zip(steps, place))
        if stored not in tiles_at:
            raise InputError(f"channel {place[-2]} was not taken at slice {place[-1]} of this frame; choose another")
        joined = czifile.CziImage(file.czi, tuple(tiles_at[stored]), roi=scene.bbox)
        return joined.asarray(maxworkers=1).astype(dtype, copy=False)

    recording = Recording(axes + "YXS", shape, by_planes(shape, len(axes), plane), facts, is_certain=True)
    # Axes of length 1 are left out, as other readers do, so that --axes means the same for all files.
    return recording.at({axis: 0 for axis, size in enumerate(shape) if size == 1 and recording.axes[axis] not in "YX"})


def _tiles_by_plane(scene: Any, axes: str) -> dict[tuple[int, ...], list[Any]]:
    """The tiles at each place along `axes` where a scene has pixels."""
    tiles_at = defaultdict(list)
    for tile in scene.directory_entries:
        if any(size > 1 for axis, size in zip(tile.dims, tile.shape) if axis in axes):
            raise InputError("it is a scan along a line or at a point, and no movie of images")
        start = dict(zip(tile.dims, tile.start))
        tiles_at[tuple(start.get(axis, 0) for axis in axes)].append(tile)
    return tiles_at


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
