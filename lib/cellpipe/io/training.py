"""Finding the images and the annotations that a network learns from."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.io.dataset import truth_parts
from cellpipe.io.images import calibrated, chosen_series, frames_for, open_images
from cellpipe.io.outlines import outlined_frames, read_outlines
from cellpipe.io.readers import read_sequence
from cellpipe.io.reading import Reading
from cellpipe.io.source import Source
from cellpipe.io.stream import ZARR_ROOTS
from cellpipe.model import Grid, Outlines, Sequence

A_STRETCH = 3  # so many successive frames of masks are a part of a movie, and no frames that were picked to outline


class Material(NamedTuple):
    """One movie's images, its markers if it has any, and its sets of outlines, the best first."""

    image: Callable[[int], np.ndarray]
    markers: Sequence | None
    outlines: list[Outlines]


def read_material(path: Any, images: Any, kinds: list[str], reading: Reading) -> Iterator[Material]:
    """The movies to learn from.

    Parameters
    ----------
    path
        A data-set folder, its NN or NN_GT, or a Zarr image with labels. With `images`: masks in any format or as an
        array, or a folder with the masks of a few frames.
    images
        A path or an array; None if `path` holds the images too.
    kinds
        The outlines of a data set to use: "GT", "ST" or both.
    """
    if not isinstance(path, str | os.PathLike) or path == "-":
        if images is None:
            raise InputError("these masks need their images; give them with --images")
        yield _of_masks(path, open_images(images, reading), reading)
        return
    place = Path(path)
    if not place.exists():
        raise InputError(f"{path}: no such file or folder; check the path")
    if images is None and any((place / root).exists() for root in ZARR_ROOTS) and (place / "labels").is_dir():
        images = place
    if images is not None:
        yield _of_annotations(place, open_images(images, reading), reading)
        return
    for folder in _movie_folders(place, kinds):
        tra = Path(f"{folder}_GT/TRA")
        yield _of_folders(
            open_images(folder, reading), tra if tra.is_dir() else None, _outlines(folder, kinds), reading
        )


def _movie_folders(path: Path, kinds: list[str]) -> list[Path]:
    """The folders NN that have outlines, in a data set or beside its NN_GT."""
    place = path.resolve()
    own = place.with_name(re.sub(r"_[GS]T$", "", place.name))
    folders = [own, *sorted(place.iterdir())] if place.is_dir() else []
    movies = [folder for folder in folders if folder.is_dir() and _outlines(folder, kinds)]
    if not movies:
        wanted = " or ".join(f"NN_{kind}/SEG" for kind in kinds)
        raise InputError(
            f"{path}: holds no images NN with outlines in {wanted}; give a data-set folder, "
            "a Zarr image with labels, or masks with --images"
        )
    return movies


def _outlines(images: Path, kinds: list[str]) -> list[Path]:
    truths = [Path(f"{images}_{kind}") for kind in kinds]
    return [seg for truth in truths if (truth / "SEG").is_dir() and (seg := truth_parts(truth)[1])]


def _of_annotations(path: Path, images: Source, reading: Reading) -> Material:
    tra, seg = truth_parts(path)
    if seg and tra != seg:
        return _of_folders(images, tra, [seg], reading)
    outlined = outlined_frames(path, reading) if seg and reading.first_image is None else []
    if outlined:
        grid = chosen_series(images, None).grid
        is_stretch = len(outlined) >= A_STRETCH and outlined[-1] - outlined[0] == len(outlined) - 1
        # A stretch beside a stack may count from 0 or from 1, which pairing it as a sequence asks about.
        if len(outlined) < grid.frames and (grid.digits or not is_stretch):
            return _of_folders(images, None, [path], reading)
    return _of_masks(tra or path, images, reading)


def _of_masks(path: Any, images: Source, reading: Reading) -> Material:
    masks = calibrated(read_sequence(path, reading), images)
    return Material(frames_for(images, masks.grid), masks, [Outlines.whole(masks)])


def _of_folders(images: Source, tra: Path | None, segs: list[Path], reading: Reading) -> Material:
    markers = calibrated(read_sequence(tra, reading), images) if tra else None
    grid = markers.grid if markers else _own_grid(images, reading)
    return Material(frames_for(images, grid), markers, [read_outlines(seg, grid, reading) for seg in segs])


def _own_grid(images: Source, reading: Reading) -> Grid:
    grid = chosen_series(images, None).grid
    return grid.with_spacing(reading.spacing, reading.unit) if reading.spacing else grid
