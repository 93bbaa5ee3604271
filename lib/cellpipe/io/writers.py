"""Write a sequence in the format that the output's name selects."""

import re
import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from cellpipe.base.errors import InputError
from cellpipe.io import ctc, spreadsheet, stack, store, stream
from cellpipe.io.atomic import STANDARD_OUTPUT, Output, staged, starts, write_tree
from cellpipe.io.tree import Tree
from cellpipe.model import Sequence

_IN_A_RESULT = re.compile(r"mask[0-9]+\.tif|res_track\.txt|(SEG|DET|TRA)_log\.txt|\._.*|\.DS_Store|Thumbs\.db")


def _is_result(path: Path) -> bool:
    return path.is_dir() and all(_IN_A_RESULT.fullmatch(file.name) and file.is_file() for file in path.iterdir())


def _is_store(path: Path) -> bool:
    parts = {"zarr.json", "0", "tracks.geff", "nodes", "edges", "manifest", ".DS_Store"}
    if not (path.is_dir() and set((tree := Tree.of_folder(path)).names) <= parts):
        return False
    return store.is_ours(tree) or store.is_ours(tree, "cellpipe_points")


def _is_stack(path: Path) -> bool:
    return path.is_file() and stack.is_ours(path)


def _is_stream(path: Path) -> bool:
    return starts(path, lambda start: start[257:262] == b"ustar" and b'"cellpipe": {' in start)


def _write_stream(sequence: Sequence, path: Path, workers: int) -> None:
    with path.open("wb") as file:
        stream.write(store.members(sequence, workers), file)


def _write_store(sequence: Sequence, path: Path, workers: int, graph: str = store.GEFF) -> None:
    write_tree(store.members(sequence, workers, graph), path)


def _write_result(sequence: Sequence, path: Path, workers: int) -> None:
    write_tree(ctc.members(sequence, workers), path)


class _Format(NamedTuple):
    write: Callable[[Sequence, Path, int], None]
    replaceable: Callable[[Path], bool]
    highest_label: int = store.HIGHEST_LABEL
    takes_points: bool = False


_FOLDER = _Format(_write_result, _is_result, ctc.HIGHEST_LABEL)
_FORMATS = {
    ".zarr": _Format(_write_store, _is_store),
    ".geff": _Format(partial(_write_store, graph=""), _is_store, takes_points=True),
    ".tar": _Format(_write_stream, _is_stream, takes_points=True),
    ".tif": _Format(stack.write, _is_stack),
    ".tiff": _Format(stack.write, _is_stack),
    ".csv": _Format(spreadsheet.write, spreadsheet.is_ours, 2**63 - 1, takes_points=True),
    ".xml": _Format(partial(stack.write, imagej=True), _is_stack, 2**24),  # its label image; see `_parts`
}
_NOT_WRITTEN = (".gz", ".zip", ".html", ".txt", ".tsv", ".xlsx", ".json")


def _parts(path: Path, suffix: str) -> dict[Path, _Format]:
    """The files that make up an output. A TrackMate model has its label image beside it."""
    if suffix != ".xml":
        return {path: _FORMATS.get(suffix, _FOLDER)}
    from cellpipe.io import trackmate

    labels = trackmate.labels_beside(path)

    def write_model(sequence: Sequence, place: Path, workers: int) -> None:
        with place.open("w", encoding="utf-8") as file:
            file.writelines(f"{line}\n" for line in trackmate.lines(sequence, labels.name))

    return {path: _Format(write_model, trackmate.is_ours), labels: _FORMATS[suffix]}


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
    suffix, inputs = Path(target).suffix.lower(), tuple(inputs)
    if suffix in _NOT_WRITTEN:
        raise InputError(f"{target}: {suffix} files are not written; name a CTC folder or {', '.join(_FORMATS)}")
    parts = _parts(Path(target), suffix)
    outputs = [Output(path, kind.replaceable, force, inputs) for path, kind in parts.items()]

    def save(sequence: Sequence) -> Sequence:
        if sequence.is_points and not all(kind.takes_points for kind in parts.values()):
            raise InputError(f"{target}: would hold masks, but the input has only points; name a .csv or a .geff")
        sequence = fitted(sequence, min(kind.highest_label for kind in parts.values()), str(target))
        with staged(*outputs) as paths:
            for kind, path in zip(parts.values(), paths):
                kind.write(sequence, path, workers)
        return sequence

    return save


def write_sequence(sequence: Sequence, target: str | Path, *, force: bool = False, workers: int = 1) -> None:
    """Write the format that the name selects: .zarr, .geff, .tif, .csv, .xml, .tar, or else a CTC folder."""
    sequence_writer(target, force=force, workers=workers)(sequence)
