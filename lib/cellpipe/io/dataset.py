"""The challenge's data-set layout: images in NN, and the truth in NN_GT/TRA and NN_GT/SEG."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.io import ctc, listing, tiff
from cellpipe.io.atomic import Output, staged, write_tree
from cellpipe.io.faults import blame
from cellpipe.io.images import calibrated, frames_for, open_images
from cellpipe.io.outlines import outlined_frames, read_outlines
from cellpipe.io.readers import open_source, read_sequence, with_masks
from cellpipe.io.reading import Reading
from cellpipe.io.tree import Tree
from cellpipe.io.writers import fitted
from cellpipe.model import Grid, Objects, Sequence, Truth


def truth_parts(path: str | Path) -> tuple[Path | None, Path | None]:
    """Where a truth keeps its markers and its outlines. Any other sequence is both."""
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path}: no such file or folder; check the path")
    markers = path / "TRA" if (path / "TRA").is_dir() else None
    if (path / "SEG").is_dir():
        has_outlines = any(map(listing.is_frame, Tree.of_folder(path / "SEG").names))
        return markers, path / "SEG" if has_outlines else None
    if markers:
        return markers, None
    names = Tree.of_folder(path).names if path.is_dir() else []
    if any(name.startswith("man_seg") for name in names):
        return None, path
    if any(name.startswith("man_track") for name in names):
        return path, None
    return path, path


def open_truth(path: str | Path, reading: Reading) -> Callable[[Grid], Truth]:
    """Read a truth's markers now, while an upstream tool still works.

    The function returned completes the truth for a result on a grid. A folder with the masks of only a few frames,
    and without a lineage, gives outlines alone.
    """
    reading = reading.secondary
    tra, seg = truth_parts(path)
    outlined = outlined_frames(tra, reading) if tra and tra == seg else []

    def read_markers() -> Sequence | None:
        return with_masks(read_sequence(tra, reading), str(tra)) if tra else None

    early = None if outlined else read_markers()

    def truth_for(grid: Grid) -> Truth:
        if seg and 0 < len(outlined) <= grid.frames / 2:
            return Truth(None, read_outlines(seg, grid, reading))
        markers = read_markers() if outlined else early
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
    pictures = images_beside(path)
    images = open_images(pictures, reading) if pictures else None
    truth = calibrated(truth, images)
    if masks is not None:
        found = read_sequence(masks, reading)
        truth.grid.must_equal(str(tra), found.grid, masks)
    elif folder := _masks_beside(path):
        found = read_outlines(folder, truth.grid, reading).masks
    else:
        found = truth
    return truth, found.objects, frames_for(images, truth.grid) if images else None


def _stem(truth: str | Path) -> str | None:
    match = re.fullmatch(r"(.+)_[GS]T(/TRA|/SEG)?", Path(truth).resolve().as_posix())
    return match[1] if match else None


def images_beside(truth: str | Path) -> str | None:
    """The folder NN of a truth NN_GT or NN_ST, if it exists."""
    stem = _stem(truth)
    return stem if stem and Path(stem).is_dir() else None


def _masks_beside(truth: str | Path) -> Path | None:
    """The challenge's silver masks of a truth's movie, or else its masks with errors."""
    stem = _stem(truth)
    folders = [Path(f"{stem}_ST/SEG"), Path(f"{stem}_ERR_SEG")] if stem else []
    return next(filter(Path.is_dir, folders), None)


def read_seeds(path: str | Path, grid: Grid, reading: Reading) -> Objects:
    """The markers for the first frame on `grid`: one image, or that frame of a truth or of any sequence."""
    import tifffile

    place = truth_parts(path)[0] or Path(path)
    reading = reading.secondary
    if place.is_file() and listing.is_tiff(place.name):
        with blame(str(place)), tifffile.TiffFile(place) as file:
            if file.series[0].shape == grid.shape:
                return read_sequence(file.asarray()[None], reading).objects
    source = open_source(place, reading)
    is_one_image = place.is_file() and source.grid.frames == 1 and source.grid.shape == grid.shape
    t = 0 if is_one_image else replace(grid, numbers=grid.numbers[:1]).frames_in(source.grid, source.name)[0]
    if source.ours or source.is_labelled or source.tracks is not None:
        return Sequence.from_array(source.frame(t)[None]).objects
    return read_sequence(source.frame(t)[None], reading).objects


def _is_simulated(folder: Path) -> bool:
    """Whether we wrote all that is in a folder, so that --force never replaces a microscope's data."""
    import tifffile

    def ours(path: Path) -> bool:
        if not listing.is_tiff(path.name):
            return path.is_dir() or path.name == "man_track.txt"
        with blame(str(path)), tifffile.TiffFile(path) as file:
            return file.pages.first.software == tiff.SOFTWARE

    return folder.is_dir() and all(map(ours, folder.rglob("*")))


def dataset_writer(
    folder: str | Path, *, force: bool = False, workers: int = 1
) -> Callable[[Sequence, Callable[[int], np.ndarray]], None]:
    """Check the place for 01 and 01_GT in `folder`; return the function that writes a truth and its images there."""
    images, truth = (Output(Path(folder) / name, _is_simulated, force, folder=True) for name in ("01", "01_GT"))

    def write(sequence: Sequence, image: Callable[[int], np.ndarray]) -> None:
        sequence = fitted(sequence, ctc.HIGHEST_LABEL, str(folder))
        with staged(images, truth) as (raw, annotations):
            write_tree(ctc.frame_members(sequence.grid, image, "t", workers), raw)
            for name, data in ctc.members(sequence, workers, "man_track", "man_track.txt"):
                copies = [(f"TRA/{name}", data)]
                if listing.is_tiff(name):
                    copies.append((f"SEG/{name.replace('track', 'seg')}", data))
                write_tree(copies, annotations)

    return write
