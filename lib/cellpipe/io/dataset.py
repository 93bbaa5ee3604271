"""The challenge's data-set layout: images in NN, and the truth in NN_GT/TRA and NN_GT/SEG."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import tifffile

from cellpipe.base.errors import InputError
from cellpipe.base.parallel import ordered_map
from cellpipe.io import ctc, tiff
from cellpipe.io.atomic import Output, staged, write_tree
from cellpipe.io.axes import Layout
from cellpipe.io.images import frames_for, open_images
from cellpipe.io.readers import open_source, read_sequence, with_masks
from cellpipe.io.source import Reading, blame
from cellpipe.io.tree import Tree
from cellpipe.io.writers import fitted
from cellpipe.model import Grid, Objects, Outlines, Runs, Sequence, Truth
from cellpipe.model.runs import encode

_SLICE = re.compile(r"man_seg_([0-9]+)_([0-9]+)\.tiff?", re.IGNORECASE)


def truth_parts(path: str | Path) -> tuple[Path | None, Path | None]:
    """Where a truth keeps its markers and its outlines. Any other sequence is both."""
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path}: no such file or folder; check the path")
    markers, outlines = (path / part if (path / part).is_dir() else None for part in ("TRA", "SEG"))
    if markers or outlines:
        return markers, outlines if outlines and any(map(ctc.is_tiff, Tree.of_folder(outlines).names)) else None
    names = Tree.of_folder(path).names if path.is_dir() else []
    if any(name.startswith("man_seg") for name in names):
        return None, path
    return path, None if any(name.startswith("man_track") for name in names) else path


def open_truth(path: str | Path, reading: Reading) -> Callable[[Grid], Truth]:
    """Read a truth's markers now, while an upstream tool still works; the function returned completes it."""
    tra, seg = truth_parts(path)
    markers = with_masks(read_sequence(tra, reading.secondary), str(tra)) if tra else None

    def truth_for(grid: Grid) -> Truth:
        if markers is not None:
            markers.grid.must_equal(str(tra), grid, f"the result for {tra}")
            if seg == tra:
                return Truth.complete(markers)
        return Truth(markers, read_outlines(seg, markers.grid if markers else grid, reading) if seg else None)

    return truth_for


def read_truth(path: str | Path, grid: Grid, reading: Reading = Reading()) -> Truth:  # noqa: B008
    """Read the truth for a result on `grid`: NN_GT, NN_ST, their TRA or SEG folder, or any sequence."""
    return open_truth(path, reading)(grid)


def read_annotated(
    path: str | Path, reading: Reading, masks: str | None = None
) -> tuple[Sequence, Objects, Callable[[int], np.ndarray] | None]:
    """A tracked truth, the masks to track, and the images if there are any. For NN_GT these lie beside it.

    `masks` names other masks.
    """
    tra = truth_parts(path)[0] if path != "-" else path
    truth = read_sequence(tra, reading) if tra else None
    if truth is None or truth.lineage is None:
        raise InputError(f"{path}: has no lineage; give a folder such as 01_GT, or a tracked sequence")
    stem, pictures = _stem(path), images_beside(path)
    folders = [Path(f"{stem}{end}") for end in ("_ST/SEG", "_ERR_SEG") if stem and Path(f"{stem}{end}").is_dir()]
    if masks is None:
        found = read_outlines(folders[0], truth.grid, reading).masks if folders else truth
    else:
        found = read_sequence(masks, reading)
        truth.grid.must_equal(str(tra), found.grid, masks)
    return truth, found.objects, frames_for(open_images(pictures, reading), truth.grid) if pictures else None


def _stem(truth: str | Path) -> str | None:
    match = re.fullmatch(r"(.+)_[GS]T(/TRA|/SEG)?", Path(truth).resolve().as_posix())
    return match[1] if match else None


def images_beside(truth: str | Path) -> str | None:
    """The folder NN of a truth NN_GT or NN_ST, if it exists."""
    return stem if (stem := _stem(truth)) and Path(stem).is_dir() else None


def read_seeds(path: str | Path, grid: Grid, reading: Reading) -> Objects:
    """The markers for the first frame on `grid`: one TIFF image, or that frame of a truth or of any sequence."""
    place = truth_parts(path)[0] or Path(path)
    if place.is_file() and ctc.is_tiff(place.name):
        with blame(str(place)), tifffile.TiffFile(place) as file:
            if file.series[0].shape == grid.shape:
                return Sequence.from_array(file.asarray()[None]).objects
    source = open_source(place, reading.secondary)
    (t,) = replace(grid, numbers=grid.numbers[:1]).frames_in(source.grid, source.name)
    return Sequence.from_array(source.frame(t)[None]).objects


def read_outlines(folder: Path, grid: Grid, reading: Reading) -> Outlines:
    """Read man_segT and man_seg_T_Z files, which need not cover all frames, onto `grid`."""
    tree = Tree.of_folder(folder)
    files = [(int(match[1]), int(match[2]), match[0]) for match in map(_SLICE.fullmatch, tree.names) if match]
    others = replace(tree, names=[name for name in tree.names if not _SLICE.fullmatch(name)])
    if not files or any(map(ctc.is_tiff, others.names)):
        files += [(number, -1, name) for number, name in ctc.frame_files(others, masks=True)[0].items()]
    whole = {number for number, z, _ in files if z < 0}
    files = sorted(file for file in files if file[1] < 0 or file[0] not in whole)
    plane_size = grid.shape[-2] * grid.shape[-1]

    def runs(file: tuple[int, int, str]) -> Runs:
        number, z, name = file
        with blame(str(folder / name)):
            if number not in grid.numbers or z >= grid.voxels // plane_size:
                raise InputError(f"it lies outside the movie, which has {grid.span} of shape {grid.shape}")
            shape = grid.shape if z < 0 else grid.shape[-2:]
            labels = ctc.decode_frame(tree.read(name), Layout("ZYX"[-len(shape) :], shape), "the movie")
            return encode(labels, grid.numbers.index(number) * grid.voxels + max(z, 0) * plane_size, check=True)

    masks = Sequence.from_runs(grid, ordered_map(runs, files, grid.threads(reading.workers)))
    if grid.ndim == 2:
        return Outlines.whole(masks)
    return Outlines(masks, np.where(np.isin(masks.numbers, list(whole)), -1, masks.objects.box[0][:, 0]))


def _is_simulated(folder: Path) -> bool:
    """Whether we wrote all that is in a folder, so that --force never replaces a microscope's data."""

    def ours(path: Path) -> bool:
        if not ctc.is_tiff(path.name):
            return path.is_dir() or path.name == "man_track.txt"
        with blame(str(path)), tifffile.TiffFile(path) as file:
            return file.pages.first.software == tiff.SOFTWARE

    return folder.is_dir() and all(map(ours, folder.rglob("*")))


def dataset_writer(
    folder: str | Path, *, force: bool = False, workers: int = 1
) -> Callable[[Sequence, Callable[[int], np.ndarray]], None]:
    """Check the place for 01 and 01_GT in `folder`; return the function that writes a truth and its images there."""
    images, truth = (Output(Path(folder) / name, _is_simulated, force) for name in ("01", "01_GT"))

    def write(sequence: Sequence, image: Callable[[int], np.ndarray]) -> None:
        sequence = fitted(sequence, ctc.HIGHEST_LABEL, str(folder))
        with staged(images, truth) as (raw, annotations):
            write_tree(ctc.frame_members(sequence.grid, image, "t", workers), raw)
            for name, data in ctc.members(sequence, workers, "man_track", "man_track.txt"):
                copies = [f"TRA/{name}"] + [f"SEG/{name.replace('track', 'seg')}"] * ctc.is_tiff(name)
                write_tree(((copy, data) for copy in copies), annotations)

    return write
