"""Folders with the masks of only some frames, or of single slices: the challenge's SEG, and a user's own."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.io import ctc, listing
from cellpipe.io.faults import blame
from cellpipe.io.reading import Reading
from cellpipe.io.source import Source
from cellpipe.io.tree import Tree
from cellpipe.model import Grid, Outlines, Runs, Sequence

_SLICE = re.compile(r"man_seg_([0-9]+)_([0-9]+)\.tiff?", re.IGNORECASE)
WHOLE = -1  # in place of a slice's z, for a mask of the whole frame


@dataclass(frozen=True, eq=False, kw_only=True)
class _Packed(Source):
    """Some files as if they were successive frames."""

    files: list[str]

    def frame_name(self, t: int) -> str:
        return f"{self.name}/{self.files[t]}"


def outlined_frames(folder: Path, reading: Reading) -> list[int]:
    """The numbers of the frames in a folder of masks without a lineage; none for any other input."""
    tree = Tree.of_folder(folder) if folder.is_dir() else None
    if tree is None or any(name.lower() in ctc.TRACK_FILES for name in tree.names):
        return []
    try:
        return list(_whole_frames(tree.names, reading))
    except InputError:
        return []  # reading it as a sequence tells what is wrong


def _whole_frames(names: list[str], reading: Reading) -> dict[int, str]:
    """The one file of each frame, by the frame's number."""
    from cellpipe.io import filenames

    if reading.pattern and not listing.matching(names, reading.pattern):
        reading = replace(reading, pattern=None)
    files = listing.without_strays(listing.candidates(names, replace(reading, masks=True)))
    if not files or not all(map(listing.is_frame, files)):
        raise InputError("holds no numbered TIFF or PNG files; give the folder with the outlined frames")
    movies = filenames.sorted_into_series(files)
    frames = movies[0].frames(movies[0].channels[0])
    if len(frames) < len(files):
        raise InputError(f"{files[0]} and {files[-1]} differ in more than a frame number; select one with --pattern")
    return frames


def read_outlines(folder: Path, grid: Grid, reading: Reading) -> Outlines:
    """Read the masks of some frames onto `grid`, each at the number in its name. A stack's frames count from 0.

    A file called man_seg_T_Z holds slice Z of frame T, and is used only if that frame has no whole mask.
    """
    tree = Tree.of_folder(folder)
    slices = {(int(match[1]), int(match[2])): match[0] for match in map(_SLICE.fullmatch, tree.names) if match}
    others = [name for name in tree.names if not _SLICE.fullmatch(name)]
    with blame(str(folder)):
        whole = _whole_frames(others, reading) if not slices or any(map(listing.is_frame, others)) else {}
    slices = {(number, z): name for (number, z), name in sorted(slices.items()) if number not in whole}
    frames = {(number, WHOLE): name for number, name in whole.items()}
    parts = chain(_runs(tree, frames, grid.shape, grid, reading), _runs(tree, slices, grid.shape[-2:], grid, reading))
    if slices and frames:
        parts = chain(sorted(parts, key=lambda runs: runs.start[:1].tolist()))
    masks = Sequence.from_runs(grid, parts)
    if grid.ndim == 2:
        return Outlines.whole(masks)
    return Outlines(masks, np.where(np.isin(masks.numbers, list(whole)), WHOLE, masks.objects.box[0][:, 0]))


def _runs(
    tree: Tree, files: dict[tuple[int, int], str], shape: tuple[int, ...], grid: Grid, reading: Reading
) -> Iterator[Runs]:
    """The runs of files of one `shape`, each at its (frame number, z) on `grid`."""
    from cellpipe.io import pictures

    if not files:
        return
    plane_size = grid.shape[-2] * grid.shape[-1]
    for (number, z), name in files.items():
        if number not in grid.numbers or z >= grid.voxels // plane_size:
            raise InputError(f"{tree.name}/{name}: lies outside the movie, which has {grid.span} of shape {grid.shape}")
    names = list(files.values())
    with blame(f"{tree.name}/{names[0]}"):
        first = pictures.inspect(tree.read(names[0]), replace(reading, masks=True, axes=None, channel=None))
    expected = first._replace(shape=shape)

    def slabs(index: int) -> list[np.ndarray]:
        return [expected.pixels(tree.read(names[index]), "the movie")]

    is_labelled = first.notes is not None or names[0].startswith("man_seg")
    packed = _Packed(
        tree.name, Grid(shape, range(len(names))), slabs, is_labelled=is_labelled, reading=reading, files=names
    )
    for index, ((number, z), runs) in enumerate(zip(files, packed.frame_runs(reading.workers))):
        offset = grid.numbers.index(number) * grid.voxels + max(z, 0) * plane_size
        yield runs._replace(start=runs.start + offset - index * packed.grid.voxels)
