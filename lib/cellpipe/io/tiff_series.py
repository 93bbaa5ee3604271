"""The movies in a TIFF file, or in the several files of one OME-TIFF. tifffile finds and decodes their pages."""

import math
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import tifffile

from cellpipe.base.errors import InputError
from cellpipe.io.axes import Index
from cellpipe.io.faults import SeriesNeeded
from cellpipe.io.listing import is_tiff
from cellpipe.io.reading import Reading, listed
from cellpipe.io.recording import Recording, Series, by_planes, split_series
from cellpipe.io.tiff_metadata import facts_of, ome_images

POSITION_AXES = "RPM"  # tifffile's letters for regions, positions and the tiles of a mosaic
_CUT_SHORT = "it is cut short; copy or write it again"

Pages = list[tifffile.TiffPage | tifffile.TiffFrame]


def series_in(path: Path, reading: Reading, whole_set: bool = False) -> list[Series]:
    """The series of a file. If it is one position's file of a set, that position alone, unless the `whole_set`."""
    with _opened(path) as file:
        _check_chain(file)
        movies = [each for each in file.series if not each.keyframe.is_reduced] or list(file.series)
        images = ome_images(file)
        _check_against_metadata(file, movies[0], images)
        if not whole_set and reading.series is None:
            own = [movie for movie in movies if _lies_in(movie, path)]
            if len(own) == 1 < len(movies):
                return _series_of(file, own[0], _image_of(own[0], movies, images))
        if _is_written_in_a_loop(movies, reading):
            return [("", _joined(file, movies))]
        if len(movies) < len(images) and len({image.get("Name") for image in images}) == len(images):
            return _with_absent_images(file, movies, images)
        return [part for movie in movies for part in _series_of(file, movie, _image_of(movie, movies, images))]


def files_of_set(path: Path) -> set[str]:
    """The names of all the files that an OME-TIFF's metadata lists."""
    with _opened(path) as file:
        return {each.get("FileName", "") for image in ome_images(file) for each in image.iterfind(".//{*}UUID")}


def stated_axes(movie: tifffile.TiffPageSeries) -> str:
    """The axes of a movie. tifffile stores a plain stack of 3 or 4 planes as colours; they are not."""
    return movie.axes.replace("SYX", "QYX") if movie.kind == "shaped" else movie.axes


def _opened(path: Path) -> tifffile.TiffFile:
    """The file, with its OME-XML even if that lies in another file."""
    with tifffile.TiffFile(path) as file:
        xml = file.ome_metadata
    if xml is None:
        return tifffile.TiffFile(path)
    if "BinaryOnly" in xml and (pointer := ElementTree.fromstring(xml).find("{*}BinaryOnly")) is not None:
        master = path.with_name(Path(pointer.attrib["MetadataFile"]).name)
        if not master.is_file():
            raise InputError(f"it is one file of several, and {master.name} describes them; put that beside it")
        xml = str(tifffile.tiffcomment(master)) if is_tiff(master.name) else master.read_text("utf-8-sig")
    # Micro-Manager's own index counts the frames that were planned, and its OME-XML those that were taken.
    return tifffile.TiffFile(path, omexml=xml, is_mmstack=False)


def _lies_in(movie: tifffile.TiffPageSeries, path: Path) -> bool:
    return movie.kind != "ome" or any(page and page.parent.filename == path.name for page in movie)


def _image_of(
    movie: tifffile.TiffPageSeries, movies: list[tifffile.TiffPageSeries], images: list[ElementTree.Element]
) -> ElementTree.Element | None:
    if len(images) == len(movies):
        return images[movies.index(movie)]
    return next((image for image in images if image.get("Name") == movie.name), None)


def _with_absent_images(
    file: tifffile.TiffFile, movies: list[tifffile.TiffPageSeries], images: list[ElementTree.Element]
) -> list[Series]:
    """Every image that the OME-XML lists, so that a missing file does not change the numbers of the others."""
    present = {movie.name: movie for movie in movies}

    def absent() -> Recording:
        raise InputError("the file of this series is missing; put all files of the set in one folder")

    series: list[Series] = []
    for image in images:
        name = image.get("Name", "")
        series += _series_of(file, present[name], image) if name in present else [(name, absent)]
    return series


def _series_of(
    file: tifffile.TiffFile, movie: tifffile.TiffPageSeries, image: ElementTree.Element | None
) -> list[Series]:
    """One of tifffile's series, or each of its positions. The work that needs the open file is done now."""
    axes = stated_axes(movie)
    facts = facts_of(file, image)
    start = None if movie.is_multifile else movie.dataoffset
    if start is None:
        reader = partial(_page_reader, list(movie), movie.shape, movie.keyframe.shape)
    else:
        reader = partial(_block_reader, movie, start)
    return split_series(
        movie.name, axes, movie.shape, POSITION_AXES, lambda: Recording(axes, movie.shape, reader(), facts)
    )


def _is_written_in_a_loop(movies: list[tifffile.TiffPageSeries], reading: Reading) -> bool:
    """Whether the series are really the frames of one movie, as when a script appends frame after frame."""
    first = movies[0]
    if len(movies) == 1 or "T" in first.axes:
        return False
    if first.kind == "generic":  # tifffile parts pages that differ in type or compression
        return all(movie.keyframe.shape == first.keyframe.shape for movie in movies)
    if any(movie.shape != first.shape for movie in movies):
        return False
    is_flat = first.axes in ("YX", "YXS")
    if is_flat and first.kind != "ome":
        return True
    if reading.series is not None:
        return False
    axes = reading.axes or ""
    if axes.startswith("T") and len(axes) == first.ndim + 1:
        return True
    if first.axes != "YX" and (first.kind == "ome" or first.ndim > 4):
        return False
    names = tuple(movie.name for movie in movies)
    what = "single images" if is_flat else f"series of shape {first.shape}"
    option = {2: "TYX", 3: "TZYX or TCYX", 4: "TCZYX or TZCYX"}[first.ndim]
    remedy = f"choose with --series from {listed(names)}, or give --axes {option} if they are the frames of one movie"
    raise SeriesNeeded(f"it holds {len(names)} {what}; {remedy}", names)


def _joined(file: tifffile.TiffFile, movies: list[tifffile.TiffPageSeries]) -> Callable[[], Recording]:
    """Several series as the frames of one movie."""
    first = movies[0]
    pages = [page for movie in movies for page in movie]
    if first.kind == "generic":
        pages.sort(key=lambda page: page.index if page else 0)
        axes = "Q" + first.keyframe.axes
        shape = (len(pages), *first.keyframe.shape)
    else:
        axes = "T" + stated_axes(first)
        shape = (len(movies), *first.shape)
    recording = Recording(axes, shape, _page_reader(pages, shape, first.keyframe.shape), facts_of(file))
    return lambda: recording


def _block_reader(movie: tifffile.TiffPageSeries, start: int) -> Callable[[Index], np.ndarray]:
    """Reads a movie that lies uncompressed in one block of its file."""
    file = movie.keyframe.parent
    stored = np.dtype(file.byteorder + movie.dtype.char)
    if start + movie.nbytes > file.filehandle.size:
        raise InputError(_CUT_SHORT)

    def read(index: Index) -> np.ndarray:
        # A map that lasted would count every frame that was ever read towards the job's memory.
        block = np.memmap(file.filehandle.path, stored, "r", start, movie.shape)
        return np.array(block[index], stored.newbyteorder("="))

    return read


def _page_reader(found: list, shape: tuple[int, ...], page_shape: tuple[int, ...]) -> Callable[[Index], np.ndarray]:
    """Reads a movie page by page, each from its own file."""
    pages: Pages = [page for page in found if page is not None]
    page_size = math.prod(page_shape)
    if len(pages) * page_size != math.prod(shape):
        raise InputError(
            f"it has {len(pages)} of its {math.prod(shape) // page_size} planes, so it is cut short or one file of "
            "several; put them all in one folder, under the names that they were saved with"
        )
    for page in pages:
        if max(map(sum, zip(page.dataoffsets, page.databytecounts))) > page.parent.filehandle.size:
            raise InputError(f"{page.parent.filename} is cut short; copy or write it again")
    # The leading axes count the pages; the others lie within each page.
    outer = next(axis for axis in range(len(shape), -1, -1) if math.prod(shape[axis:]) >= page_size)
    # Keeps a file open only while a thread reads from it. The threads share its position, so they take turns.
    files = tifffile.FileCache(size=0, lock=threading.RLock())

    def plane(place: tuple[int, ...]) -> np.ndarray:
        page = pages[int(np.ravel_multi_index(place, shape[:outer])) if place else 0]
        files.open(page.parent.filehandle)
        try:
            return page.asarray(lock=files.lock, maxworkers=1)
        finally:
            files.close(page.parent.filehandle)

    return by_planes(shape, outer, plane)


def _check_chain(file: tifffile.TiffFile) -> None:
    """tifffile reads what is left of a cut file as a shorter movie, but a whole chain of pages ends with zeros."""
    if not len(file.pages):
        raise InputError(_CUT_SHORT)
    file.filehandle.seek(file.pages.next_page_offset or file.filehandle.size)
    if file.filehandle.read(file.tiff.offsetsize) != bytes(file.tiff.offsetsize):
        raise InputError(_CUT_SHORT)


def _check_against_metadata(
    file: tifffile.TiffFile, movie: tifffile.TiffPageSeries, images: list[ElementTree.Element]
) -> None:
    """Where metadata does not fit the pages, tifffile falls back on a plain stack of them. That must not be a movie."""
    if movie.kind in ("ome", "shaped", "mmstack"):
        return
    planes = math.prod(movie.shape) // math.prod(movie.keyframe.shape)
    if planes < (file.imagej_metadata or {}).get("images", planes):
        raise InputError(_CUT_SHORT)
    pixels = images[0].find("{*}Pixels") if images and movie.kind != "imagej" else None
    if pixels is not None:
        frames, depth, channels = (int(pixels.get(f"Size{axis}", 1)) for axis in "TZC")
        if frames != planes or depth * channels > 1:
            raise InputError(
                "its OME metadata names other files or planes than it has; "
                "give the files back the names that they were saved with, or save it again from Fiji"
            )
