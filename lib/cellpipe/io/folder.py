"""The movies in a folder: of a file for each frame, or each a file or a folder of its own."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import tifffile

from cellpipe.base.errors import InputError
from cellpipe.io import filenames, listing, micromanager, tiff_series
from cellpipe.io.faults import SeriesNeeded, blame
from cellpipe.io.frame_files import open_frames
from cellpipe.io.reading import Reading
from cellpipe.io.recording import Series, one_series, source_of
from cellpipe.io.source import Source
from cellpipe.io.tree import Tree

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
    movies = filenames.sorted_into_series(frames, is_time_stated="T" in (reading.axes or ""))

    def open_series(index: int) -> Source:
        movie = movies[index]
        if not reading.pattern:
            listing.check_renamed(movie.frames(movie.channels[0]), set(frames), tree.names)
        return open_frames(tree, movie, reading)

    try:
        return one_series([movie.name for movie in movies], open_series, reading)
    except SeriesNeeded as refusal:
        if len(movies) == len(frames):
            refusal.args = (f"{refusal}, or give --axes TYX if these single images are the frames of one movie",)
        raise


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
    if not listing.is_tiff(path.name):
        return not listing.is_frame(path.name)
    try:
        with tifffile.TiffFile(path) as file:
            if not len(file.pages):
                return False
            axes = file.series[0].axes
            is_ome = file.is_ome
            if len(file.series) > 1 and file.series[1].shape == file.series[0].shape:
                axes = "Q" + axes  # written page by page
    except ValueError:
        return False  # it is damaged, which is reported with its frame's number
    is_stack = len(axes.replace("S", "").replace("C", "")) > 2
    is_named_as_series = filenames.names_a_series(path.name)
    is_named_as_frame = re.search(r"(?<![a-z])(t|time|frame|mask|man_track|man_seg)_?[0-9]", path.name.lower())
    if "T" in axes and (is_named_as_series or (is_ome and not is_named_as_frame)):
        return True
    if reading.axes and (not reading.is_secondary or (is_stack and "T" not in axes)):
        return "T" in reading.axes and len(reading.axes) == len(axes)
    return "T" in axes or (is_stack and (is_named_as_series or (is_alone and not is_named_as_frame)))
