"""Folders of images: a file for each frame, and maybe for each channel, slice and position."""

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import tifffile

from cellpipe.base.errors import InputError
from cellpipe.io import ctc, filenames, listing, marks, micromanager, pictures, tiff_series
from cellpipe.io.axes import Layout, channel_names, chosen_channel, layout, usable_sizes
from cellpipe.io.faults import SeriesNeeded, blame
from cellpipe.io.filenames import Files, Place
from cellpipe.io.reading import Reading
from cellpipe.io.recording import Facts, Series, one_series, source_of
from cellpipe.io.source import Source
from cellpipe.io.tree import Tree
from cellpipe.model import Grid

OpenPath = Callable[[Path, Reading], Source]


def open_folder(tree: Tree, reading: Reading, folder: Path | None = None, open_path: OpenPath | None = None) -> Source:
    """The movie in a tree of files.

    If the tree is a `folder` on disk, its files or its folders may also be whole movies, which `open_path` opens.
    """
    with blame(tree.name):
        if reading.pattern and reading.is_secondary:
            matching = listing.matching(tree.names, reading.pattern)
            is_main = folder and reading.main_input and folder.resolve() == Path(reading.main_input).resolve()
            if not matching or (not reading.masks and (is_main or all(map(listing.is_called_mask, matching)))):
                # The pattern is meant for the masks, so the images are the other files.
                tree = replace(tree, names=sorted(set(tree.names) - set(matching)))
                reading = replace(reading, pattern=None)
        return _open(tree, reading, folder, open_path)


def _open(tree: Tree, reading: Reading, folder: Path | None, open_path: OpenPath | None) -> Source:
    if folder and open_path and (positions := _position_folders(folder, tree)):
        return _one_of(positions, [path.name for path in positions], reading, open_path)
    files = listing.candidates(tree.names, reading)
    frames = listing.without_strays(files)
    if folder and open_path and files:
        first = folder / (frames or files)[0]
        if _ome_set(first):
            return source_of(tree.name, _ome_series(folder, frames or files, reading), reading)
        if not frames or _holds_a_movie(first, reading, is_alone=len(files) == 1):
            names = filenames.distinguishing([listing.stem(name) for name in files])
            return _one_of([folder / name for name in files], names, reading, open_path)
    if not frames:
        inner = " or ".join(f"{tree.name}/{name}" for name in ("TRA", "SEG") if name in tree.names)
        raise InputError(f"holds no numbered TIFF, PNG or JPEG files; give {inner or 'the folder with the frames'}")
    movies = filenames.sorted_into_series(frames)
    if len(movies) == 1 and not reading.pattern:
        listing.check_renamed(movies[0].frames(movies[0].channels[0]), set(frames), tree.names)
    return one_series([movie.name for movie in movies], lambda index: _frames(tree, movies[index], reading), reading)


def _position_folders(folder: Path, tree: Tree) -> list[Path]:
    """The folders in which Micro-Manager saves each position's separate images."""
    if any(map(listing.is_frame, tree.names)):
        return []
    inner = [folder / name for name in sorted(tree.names, key=listing.natural) if (folder / name).is_dir()]
    return [path for path in inner if re.fullmatch("Pos[0-9]+", path.name) or (path / micromanager.METADATA).is_file()]


def _one_of(paths: list[Path], names: list[str], reading: Reading, open_path: OpenPath) -> Source:
    """One of several files or folders that are each a series."""
    if len(paths) == 1 and not names[0]:
        return open_path(paths[0], reading)

    def open_series(index: int) -> Source:
        try:
            return open_path(paths[index], replace(reading, series=None))
        except SeriesNeeded:
            raise InputError(f"{paths[index].name} holds several series itself; give its own path") from None

    return one_series(names, open_series, reading)


def _ome_set(path: Path) -> set[str]:
    """The names of the files that make up one OME-TIFF with this one; none if it stands alone."""
    if not listing.is_tiff(path.name):
        return set()
    try:
        with tifffile.TiffFile(path) as file:
            xml = file.ome_metadata if len(file.pages) else None
    except ValueError:
        return set()  # it is damaged, which is reported with its frame's number
    if xml is None or not re.search("FileName=|BinaryOnly", xml):
        return set()
    with blame(path.name):
        names = tiff_series.files_of_set(path)
    return names if len(names) > 1 else set()


def _ome_series(folder: Path, files: list[str], reading: Reading) -> list[Series]:
    series: list[Series] = []
    seen: set[str] = set()
    for name in files:
        if name not in seen:
            seen |= _ome_set(folder / name)
            with blame(name):
                series += tiff_series.series_in(folder / name, reading, whole_set=not reading.pattern)
    return series


def _holds_a_movie(path: Path, reading: Reading, is_alone: bool) -> bool:
    """Whether a numbered file is a whole movie, and not one frame."""
    if not listing.is_frame(path.name):
        return True
    if not listing.is_tiff(path.name):
        return False
    try:
        with tifffile.TiffFile(path) as file:
            if not len(file.pages):
                return False
            axes = "T" * (len(file.series) > 1 and is_alone) + file.series[0].axes
    except ValueError:
        return False
    if reading.axes and not reading.is_secondary:
        return "T" in reading.axes and len(reading.axes) == len(axes)
    is_named_as_frame = re.search(r"(?<![0-9])0[0-9]|^(t|mask)[0-9]", path.name)
    return "T" in axes or (
        len(axes) > 2 and (filenames.names_a_series(path.name) or (is_alone and not is_named_as_frame))
    )


def _frames(tree: Tree, files: Files, reading: Reading) -> Source:
    """The source over one series' files."""
    acquisition = Facts()
    if micromanager.METADATA in tree.names:
        acquisition = micromanager.parse(tree.read(micromanager.METADATA).decode("utf-8", "replace"))
    keys = files.channels
    if set(keys) == set(acquisition.channels):
        keys = list(acquisition.channels)
    names = tuple(acquisition.channels if len(acquisition.channels) == len(keys) else keys)
    channel = chosen_channel(names, reading) if len(keys) > 1 or reading.channel in names else None
    key = keys[channel or 0]
    numbers = _numbers(files.frames(key))
    slices = files.slices(key)
    first = files.frames(key)[numbers[0]]
    with blame(f"{tree.name}, frame {numbers[0]} ({first})"):
        picture, inner = _first_picture(tree.read(first), reading, channel is not None, len(slices) > 1)
        whole = Layout("ZYX", (len(slices), *inner.frame_shape)) if len(slices) > 1 else inner
        grid = _grid(whole, picture, acquisition, numbers, files.digits, reading)

    def name_of(place: Place) -> str:
        if place not in files.by_place:
            what = f"slice {place.z}" if len(slices) > 1 else "the file"
            raise InputError(f"{what} of frame {place.frame} is missing" + (f" in {place.channel}" * (len(keys) > 1)))
        return files.by_place[place]

    def read(t: int, key: str, every_channel: bool = False) -> np.ndarray:
        planes = []
        for z in slices:
            name = name_of(Place(numbers[t], key, z))
            with blame(name):
                pixels = picture.pixels(tree.read(name), f"frame {numbers[0]}")
            planes.append(inner.upright(pixels[inner.index(0, every_channel)], every_channel))
        return planes[0] if len(planes) == 1 else np.stack(planes, axis=-3)

    def channel_stack(t: int) -> np.ndarray:
        return np.stack([read(t, each) for each in keys]) if len(keys) > 1 else read(t, key, every_channel=True)

    if len(files.by_place) < len(numbers) * len(slices) * len(keys):
        for number in numbers:
            for z in slices:
                name_of(Place(number, key, z))
    if len(keys) == 1 and (inner.length("C") > 1 or not acquisition.channels):
        names = channel_names(picture.axes, inner.length("C"), picture.facts.channels)
    return Source(
        tree.name,
        grid,
        lambda t: [read(t, key)],
        tracks=ctc.read_tracks(tree, first) if reading.masks else None,
        finish=marks.of_folder(tree),
        is_labelled=picture.notes is not None or first.startswith("man_"),
        channels=names,
        channel=inner.channel if channel is None else channel,
        channel_stack=channel_stack,
    )


def _first_picture(
    data: bytes, reading: Reading, is_one_channel: bool, is_one_slice: bool
) -> tuple[pictures.Picture, Layout]:
    """What each file holds, and which of its axes are which."""
    if is_one_channel:
        reading = replace(reading, channel=None, every_channel=True)
    picture = pictures.inspect(data, reading)
    inner = layout(picture.axes, picture.shape, reading, movie=False, channels=picture.facts.channels)
    if is_one_channel and inner.length("C") > 1:
        raise InputError("it has channels of its own; select one channel's files with --pattern")
    if is_one_slice and inner.length("Z") > 1:
        raise InputError("it has slices of its own; select one movie's files with --pattern")
    return picture, inner


def _numbers(frames: dict[int, str]) -> range:
    """The frames' numbers, which must rise in equal steps."""
    found = list(frames)
    step = int(np.gcd.reduce([later - earlier for earlier, later in pairwise(found)] or [1]))
    numbers = range(found[0], found[-1] + 1, step)
    if len(numbers) > len(found):
        missing = next(number for number in numbers if number not in frames)
        raise InputError(f"frame {missing} is missing between {frames[found[0]]} and {frames[found[-1]]}")
    return numbers


def _grid(
    order: Layout, picture: pictures.Picture, acquisition: Facts, numbers: range, digits: int, reading: Reading
) -> Grid:
    facts = picture.facts
    sizes = facts.sizes
    if acquisition.sizes.get("X", (0, None))[0]:
        sizes = acquisition.sizes
    elif order.length("Z") > 1 and picture.axes == "YX":
        sizes = {}  # a single slice knows no depth
    interval = acquisition.interval or facts.interval
    if picture.notes is None and numbers.step > 1:
        # Micro-Manager's numbers count frames. Another program's may as well count minutes.
        interval = acquisition.interval * numbers.step if acquisition.interval else None
    grid = order.grid(usable_sizes(sizes, order, reading), numbers, digits, interval)
    if picture.notes is None:
        return grid
    cut_from = picture.notes.get("cut_from")
    whole = range(*cut_from) if cut_from else None
    return replace(grid, spacing_known=bool(sizes), series=picture.notes.get("series"), whole=whole)
