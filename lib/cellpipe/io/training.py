"""Finding the images and the annotations that a network learns from."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.io.dataset import read_outlines, truth_parts
from cellpipe.io.images import frames_for, open_images
from cellpipe.io.readers import read_sequence
from cellpipe.io.source import Reading
from cellpipe.io.stream import ZARR_ROOTS
from cellpipe.model import Outlines, Sequence


class Material(NamedTuple):
    """One movie's images, its markers if it has any, and its sets of outlines, the best first."""

    image: Callable[[int], np.ndarray]
    markers: Sequence | None
    outlines: list[Outlines]


def read_material(path: str, images: str | None, kinds: list[str], reading: Reading) -> Iterator[Material]:
    """The movies of a data-set folder, of its NN or NN_GT, of a Zarr image with labels, or of masks with `images`.

    `kinds` names the outlines to use: "GT", "ST" or both.
    """
    place = Path(path)
    if path != "-" and not place.exists():
        raise InputError(f"{path}: no such file or folder; check the path")
    if images is None and any((place / root).exists() for root in ZARR_ROOTS) and (place / "labels").is_dir():
        images = path
    if images is not None:
        tra, seg = truth_parts(path) if path != "-" else (place, place)
        if tra is None or tra == seg or not seg:
            masks = read_sequence(tra or path, reading)
            yield Material(frames_for(open_images(images, reading), masks.grid), masks, [Outlines.whole(masks)])
        else:
            yield _movie(Path(images), tra, [seg], reading)
        return
    place = place.resolve()
    own = place.with_name(re.sub(r"_[GS]T$", "", place.name))
    folders = [own, *sorted(place.iterdir())] if place.is_dir() else []
    movies = [folder for folder in folders if folder.is_dir() and _outlines(folder, kinds)]
    if not movies:
        wanted = " or ".join(f"NN_{kind}/SEG" for kind in kinds)
        raise InputError(
            f"{path}: holds no images NN with outlines in {wanted}; give a data-set folder, "
            "a Zarr image with labels, or masks with --images"
        )
    for folder in movies:
        tra = Path(f"{folder}_GT/TRA")
        yield _movie(folder, tra if tra.is_dir() else None, _outlines(folder, kinds), reading)


def _outlines(images: Path, kinds: list[str]) -> list[Path]:
    truths = [Path(f"{images}_{kind}") for kind in kinds]
    return [seg for truth in truths if (truth / "SEG").is_dir() and (seg := truth_parts(truth)[1])]


def _movie(images: Path, tra: Path | None, segs: list[Path], reading: Reading) -> Material:
    source = open_images(images, reading)
    markers = read_sequence(tra, reading) if tra else None
    grid = markers.grid if markers else source.grid.with_spacing(reading.spacing or source.grid.spacing)
    return Material(frames_for(source, grid), markers, [read_outlines(seg, grid, reading) for seg in segs])
