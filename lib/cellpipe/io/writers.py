"""Write a sequence in the format that the output's name selects."""

import re
import sys
import tarfile
from collections.abc import Callable, Iterable
from pathlib import Path

from cellpipe import InputError
from cellpipe.io import ctc, stack, store, stream
from cellpipe.io.atomic import STANDARD_OUTPUT, Output, write_tree
from cellpipe.io.tree import Tree
from cellpipe.model import Sequence

_IN_A_RESULT = re.compile(r"mask[0-9]+\.tif|res_track\.txt|(SEG|DET|TRA)_log\.txt|\._.*|\.DS_Store|Thumbs\.db")


def _is_result(path: Path) -> bool:
    return path.is_dir() and all(_IN_A_RESULT.fullmatch(file.name) and file.is_file() for file in path.iterdir())


def _is_store(path: Path) -> bool:
    parts = {"zarr.json", "0", store.GEFF, "manifest", ".DS_Store"}
    return path.is_dir() and store.is_ours(tree := Tree.of_folder(path)) and set(tree.names) <= parts


def _is_stack(path: Path) -> bool:
    return path.is_file() and stack.is_ours(path)


def _is_stream(path: Path) -> bool:
    if not (path.is_file() and tarfile.is_tarfile(path)):
        return False
    with path.open("rb") as file:
        return b'"cellpipe": {' in file.read(1 << 14)


def _write_stream(sequence: Sequence, path: Path, workers: int) -> None:
    with path.open("wb") as file:
        stream.write(store.members(sequence, workers), file)


def _write_store(sequence: Sequence, path: Path, workers: int) -> None:
    write_tree(store.members(sequence, workers), path)


def _write_result(sequence: Sequence, path: Path, workers: int) -> None:
    write_tree(ctc.members(sequence, workers), path)


_FORMATS = {
    ".zarr": (_write_store, _is_store),
    ".tar": (_write_stream, _is_stream),
    ".tif": (stack.write, _is_stack),
    ".tiff": (stack.write, _is_stack),
}


_NOT_WRITTEN = (".geff", ".csv", ".xml", ".gz", ".zip")


def names_a_folder(target: str) -> bool:
    """Whether an output's name selects no particular format."""
    return target not in STANDARD_OUTPUT and Path(target).suffix.lower() not in (*_FORMATS, *_NOT_WRITTEN)


def fitted(sequence: Sequence, highest: int, name: str) -> Sequence:
    """The sequence with labels up to `highest`, renumbered if need be."""
    sequence = sequence.within(highest)
    if (count := sequence.labels.max(initial=0)) > highest:
        what = "objects in a frame" if sequence.lineage is None else "tracks"
        raise InputError(f"{name}: a CTC folder holds {highest:,} {what} at most, not {count:,}; write a .zarr store")
    return sequence


def sequence_writer(
    target: str | Path, *, force: bool = False, inputs: Iterable[str] = (), workers: int = 1
) -> Callable[[Sequence], Sequence]:
    """Check an output now, before the work, and return the function that writes it.

    That function returns what it wrote: labels too large for the format are renumbered. "-" is standard output.
    """
    if str(target) in STANDARD_OUTPUT:
        if sys.stdout is None or sys.stdout.isatty():
            raise InputError("the output is binary: name one with -o, or pipe it into another command")

        def pipe(sequence: Sequence) -> Sequence:
            sequence = sequence.within(store.HIGHEST_LABEL)
            stream.write(store.members(sequence, workers), sys.stdout.buffer)
            return sequence

        return pipe
    suffix = Path(target).suffix.lower()
    if suffix in _NOT_WRITTEN:
        raise InputError(f"{target}: {suffix} files are not written; name a .zarr, .tif, .tar or a CTC folder")
    write, replaceable = _FORMATS.get(suffix, (_write_result, _is_result))
    output = Output(Path(target), replaceable, force, tuple(inputs))

    def save(sequence: Sequence) -> Sequence:
        sequence = fitted(sequence, store.HIGHEST_LABEL if suffix in _FORMATS else ctc.HIGHEST_LABEL, str(target))
        with output.staged() as path:
            write(sequence, path, workers)
        return sequence

    return save


def write_sequence(sequence: Sequence, target: str | Path, *, force: bool = False, workers: int = 1) -> None:
    """Write ``*.zarr``, ``*.tif`` (one stack), ``*.tar`` (the stream), or under any other name a CTC folder."""
    sequence_writer(target, force=force, workers=workers)(sequence)
