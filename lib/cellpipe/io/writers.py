"""Write a sequence in the format that the output's name selects."""

import re
import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from cellpipe.base.errors import InputError
from cellpipe.io import ctc, geff, marks, object_csv, stack, store, stream, tiff
from cellpipe.io.atomic import STANDARD_OUTPUT, Output, contents, staged, starts, write_tree
from cellpipe.io.inputs import fingerprints
from cellpipe.io.tree import Tree
from cellpipe.model import Sequence

HIGHEST_FLOAT_LABEL = 2**24  # ImageJ holds large labels as 32-bit floats
_OF_A_FILE_BROWSER = re.compile(r"\._.*|\.DS_Store|Thumbs\.db")
_MASK = re.compile(r"mask[0-9]+\.tif")
_BESIDE_THE_MASKS = {"res_track.txt", marks.FOLDER_FILE, "SEG_log.txt", "DET_log.txt", "TRA_log.txt"}
_IN_A_STORE = {"zarr.json", "0", "tracks.geff", "aside", "nodes", "edges", "manifest"}
_OTHER_FORMATS = re.compile(
    r"\.(h5|hdf5?|he5|h5ad|nc|ims|n5|np[yz]|pkl|pickle|mat|rds|parquet|feather|arrow|db|sqlite|graphml|nwk|mastodon"
    r"|nii|nrrd|mh[ad]|mrc|nd2|czi|lif|stk|btf|ome|png|jpe?g|gif|bmp|webp|svg|pdf|avi|mp4|mov|mkv|webm"
    r"|gz|tgz|bz2|xz|zst|zip|7z|html?|txt|md|log|tsv|xlsx?|ods|jsonl?|toml|ya?ml|py|sh|ipynb)"
)
"""The endings of files that we do not write. A user who names one does not want a CTC folder of that name."""

Write = Callable[[Sequence, Path, int], None]


def _own_files(folder: Path) -> list[Path]:
    return [path for path in contents(folder) if not _OF_A_FILE_BROWSER.fullmatch(path.name)]


def _is_result(path: Path) -> bool:
    """Whether a folder holds only masks that we wrote, and what belongs to them."""
    if not path.is_dir():
        return False
    files = _own_files(path)
    masks = [file for file in files if _MASK.fullmatch(file.name)]
    if not all(file.name in _BESIDE_THE_MASKS for file in set(files) - set(masks)):
        return False
    signature = tiff.SOFTWARE.encode()
    return bool(masks or not files) and all(starts(file, lambda start: signature in start) for file in masks)


def _is_store(path: Path) -> bool:
    if not (path.is_dir() and {file.name for file in _own_files(path)} <= _IN_A_STORE):
        return False
    tree = Tree.of_folder(path)
    return any(store.is_ours(tree, key) for key in (store.STORE, store.GRAPH_OF_POINTS, store.GRAPH_OF_STORE))


def _is_stack(path: Path) -> bool:
    return path.is_file() and stack.is_ours(path)


def _write_stream(sequence: Sequence, path: Path, workers: int) -> None:
    with path.open("wb") as file:
        stream.write(store.members(sequence, workers), file)


def _write_store(sequence: Sequence, path: Path, workers: int, always_graph: bool = False) -> None:
    write_tree(store.members(sequence, workers, always_graph), path)


def _write_result(sequence: Sequence, path: Path, workers: int) -> None:
    write_tree(ctc.members(sequence, workers), path)


class _Part(NamedTuple):
    """A file or a folder of an output: how to write it, and how to tell that we wrote the one that is there."""

    write: Write
    replaceable: Callable[[Path], bool]
    is_folder: bool = False
    highest_label: int = store.HIGHEST_LABEL
    takes_points: bool = False


_CTC_FOLDER = _Part(_write_result, _is_result, is_folder=True, highest_label=ctc.HIGHEST_LABEL)
_ONE_PART = {
    ".zarr": _Part(_write_store, _is_store, is_folder=True),
    ".tar": _Part(_write_stream, stream.is_ours, takes_points=True),
    ".tif": _Part(stack.write, _is_stack),
    ".tiff": _Part(stack.write, _is_stack),
    ".csv": _Part(object_csv.write, object_csv.is_ours, highest_label=2**63 - 1, takes_points=True),
}


def _geff_parts(path: Path) -> dict[Path, _Part]:
    labels = geff.labels_beside(path)

    def write_graph(sequence: Sequence, place: Path, workers: int) -> None:
        write_tree(store.graph_members(sequence, labels.name), place)

    return {
        path: _Part(write_graph, _is_store, is_folder=True, takes_points=True),
        labels: _Part(partial(_write_store, always_graph=True), _is_store, is_folder=True),
    }


def _trackmate_parts(path: Path) -> dict[Path, _Part]:
    from cellpipe.io import trackmate_writer

    labels = trackmate_writer.labels_beside(path)

    def write_model(sequence: Sequence, place: Path, workers: int) -> None:
        trackmate_writer.write(sequence, place, labels.name)

    return {
        path: _Part(write_model, trackmate_writer.is_ours),
        labels: _Part(partial(stack.write, imagej=True), _is_stack, highest_label=HIGHEST_FLOAT_LABEL),
    }


_WITH_LABELS_BESIDE = {".geff": _geff_parts, ".xml": _trackmate_parts}
_SUFFIXES = (*_ONE_PART, *_WITH_LABELS_BESIDE)


def _parts(path: Path) -> dict[Path, _Part]:
    """The files and folders that make up an output, the named one first."""
    suffix = path.suffix.lower()
    if _OTHER_FORMATS.fullmatch(suffix):
        raise InputError(
            f"{path}: {suffix} files are not written; end the name in {', '.join(_SUFFIXES)}, "
            "or in none of these for a CTC folder"
        )
    if suffix in _WITH_LABELS_BESIDE:
        return _WITH_LABELS_BESIDE[suffix](path)
    return {path: _ONE_PART.get(suffix, _CTC_FOLDER)}


def names_a_folder(target: str) -> bool:
    """Whether an output's name selects no particular format."""
    suffix = Path(target).suffix.lower()
    return target not in STANDARD_OUTPUT and suffix not in _SUFFIXES and not _OTHER_FORMATS.fullmatch(suffix)


def fitted(sequence: Sequence, highest: int, name: str) -> Sequence:
    """The sequence with labels up to `highest`, renumbered if need be."""
    sequence = sequence.within(highest)
    if (count := sequence.labels.max(initial=0)) > highest:
        what = "objects in a frame" if sequence.lineage is None else "tracks"
        raise InputError(f"{name}: this format holds {highest:,} {what} at most, not {count:,}; write a .zarr store")
    return sequence


def sequence_writer(
    target: str | Path, *, force: bool = False, inputs: Iterable[str] = (), workers: int = 1
) -> Callable[[Sequence], Sequence]:
    """Check an output now, before the work, and return the function that writes it.

    Parameters
    ----------
    target
        A name as for `write_sequence`, or "-" for standard output.
    force
        Whether to replace an earlier output of ours.
    inputs
        Paths that must not be replaced, here or further down a pipe.

    Returns
    -------
    write
        Takes the sequence, and returns what it wrote: labels too large for the format are renumbered.
    """
    inputs = tuple(inputs)
    if str(target) in STANDARD_OUTPUT:
        if sys.stdout is None or sys.stdout.isatty():
            raise InputError("the output is binary: name one with -o, or pipe it into another command")
        return partial(_pipe, inputs=inputs, workers=workers)
    parts = _parts(Path(target))
    outputs = [Output(path, part.replaceable, force, inputs, part.is_folder) for path, part in parts.items()]

    def save(sequence: Sequence) -> Sequence:
        wanted = [output for output in outputs if parts[output.path].takes_points or not sequence.is_points]
        if not wanted:
            raise InputError(f"{target}: would hold masks, but the input has only points; name a .csv or a .geff")
        sequence = fitted(sequence, min(part.highest_label for part in parts.values()), str(target))
        with staged(*wanted) as paths:
            for output, path in zip(wanted, paths):
                parts[output.path].write(sequence, path, workers)
        return sequence

    return save


def _pipe(sequence: Sequence, inputs: tuple[str, ...], workers: int) -> Sequence:
    sequence = sequence.within(store.HIGHEST_LABEL)
    stream.write(store.members(sequence, workers), sys.stdout.buffer, fingerprints(inputs))
    return sequence


def write_sequence(sequence: Sequence, target: str | Path, *, force: bool = False, workers: int = 1) -> None:
    """Write the format that the name selects: .zarr, .geff, .tif, .csv, .xml, .tar, or else a CTC folder."""
    sequence_writer(target, force=force, workers=workers)(sequence)
