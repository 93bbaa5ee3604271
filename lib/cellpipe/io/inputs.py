"""What an output must not replace: a command's inputs, what they link to, and those of the commands that feed it."""

import os
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

STANDARD_INPUT = "-"
LINK_DEPTH = 2  # folders below an input in which links are followed, as in 01_GT/TRA/man_track000.tif
FOLDERS_ABOVE = 2  # an input, such as STORE/0, is lost with the folders that it lies in
ZARR_ROOTS = ("zarr.json", ".zgroup", ".zarray")
_READ_IN_A_FOLDER = re.compile(r".*\.tiff?|(res|man)_track\.txt|TRA|SEG|Pos[0-9]+|.*_(ERR_SEG|GT|ST)", re.IGNORECASE)
_LABELS_BESIDE = {".xml": ".labels.tif", ".geff": ".labels.zarr"}

upstream: set[str] = set()
"""The `fingerprints` that came with the stream on this process's standard input."""


def is_input(place: Path, inputs: Iterable[str]) -> bool:
    """Whether replacing the existing, resolved `place` would change or destroy one of the `inputs`."""
    inputs = list(inputs)
    if STANDARD_INPUT in inputs and (_fingerprint(place) in upstream or _is_standard_input(place)):
        return True
    named = list(_named(inputs))
    linked = [target for path in named for target in _link_targets(path, LINK_DEPTH)]
    return any(path.is_relative_to(place) or _is_part_of(path, place) for path in named + linked)


def _is_part_of(folder: Path, place: Path) -> bool:
    """Whether reading a folder may read a place. A result that only lies among a movie's frames is no part of it."""
    if not place.is_relative_to(folder):
        return False
    is_zarr = any((folder / root).exists() for root in ZARR_ROOTS)
    return is_zarr or _READ_IN_A_FOLDER.fullmatch(place.name) is not None


def fingerprints(inputs: Iterable[str]) -> list[str]:
    """Marks by which a later command of a pipe knows these inputs, in any container, and without their paths."""
    inputs = list(inputs)
    named = set(_named(inputs))
    linked = {target.parent for path in named for target in _link_targets(path, LINK_DEPTH)}
    places = {place for path in named | linked for place in [path, *path.parents[:FOLDERS_ABOVE]]}
    found = {_fingerprint(place) for place in places}
    return sorted(found | upstream if STANDARD_INPUT in inputs else found)


def _named(inputs: list[str]) -> Iterator[Path]:
    """The inputs that exist, each with the label image that we write beside its kind."""
    for path in (Path(name) for name in inputs if name != STANDARD_INPUT):
        parts = [path]
        if suffix := _LABELS_BESIDE.get(path.suffix.lower()):
            parts.append(path.with_suffix(suffix))
        yield from (part.resolve() for part in parts if os.path.exists(part))


def _link_targets(folder: Path, depth: int) -> Iterator[Path]:
    if depth == 0 or not (folder.is_dir() and os.access(folder, os.R_OK)):
        return
    for entry in list(os.scandir(folder)):
        if entry.is_symlink() and os.path.exists(entry):
            yield Path(entry).resolve()
        elif entry.is_dir(follow_symlinks=False):
            yield from _link_targets(Path(entry), depth - 1)


def _fingerprint(path: Path) -> str:
    """From the inode and the name, which every mount and host sees alike."""
    return f"{path.stat().st_ino:x}-{zlib.crc32(os.fsencode(path.name)):x}"


def _is_standard_input(path: Path) -> bool:
    with suppress(OSError):  # it may be closed
        return os.path.samestat(os.fstat(0), path.stat())
    return False
