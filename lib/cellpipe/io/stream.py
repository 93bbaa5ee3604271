"""Tar streams: a store or a CTC folder on its way through a pipe."""

import io
import posixpath
import sys
import tarfile
import zlib
from collections.abc import Collection
from pathlib import Path
from typing import BinaryIO

from cellpipe.base.errors import InputError
from cellpipe.io import ctc, inputs, listing
from cellpipe.io.atomic import starts
from cellpipe.io.inputs import ZARR_ROOTS as ZARR_ROOTS
from cellpipe.io.tree import Members, Tree
from cellpipe.io.zarr_members import MANIFEST
from cellpipe.model.scratch_file import ScratchFile

BYTES_IN_MEMORY = 1 << 27  # of a stream; the rest goes to scratch space
_BLOCK = 1 << 16
_INPUTS = "cellpipe inputs:"  # begins the archive's comment, which other tar programs pass over


def is_ours(path: Path) -> bool:
    return starts(path, lambda start: start[257:262] == b"ustar" and b'"cellpipe": {' in start)


def write(members: Members, file: BinaryIO, fingerprints: Collection[str] = ()) -> None:
    """Write a tar. The `fingerprints` tell the commands after this one which inputs they must not replace."""
    comment = {"comment": " ".join([_INPUTS, *fingerprints])} if fingerprints else {}
    with tarfile.open(fileobj=file, mode="w|", bufsize=_BLOCK, pax_headers=comment) as tar:
        for name, data in members:
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    file.flush()


class _Held:
    """A stream's files. Their names never become paths, and nothing can be left behind."""

    def __init__(self) -> None:
        self.places: dict[str, bytes | slice] = {}  # the content itself, or where it lies in the scratch file
        self._in_memory = 0
        self._scratch: ScratchFile | None = None

    def add(self, name: str, data: bytes) -> None:
        if self._in_memory + len(data) <= BYTES_IN_MEMORY:
            self._in_memory += len(data)
            self.places[name] = data
            return
        self._scratch = self._scratch or ScratchFile()
        self.places[name] = slice(self._scratch.size, self._scratch.size + len(data))
        self._scratch.append(data)

    def read(self, name: str) -> bytes:
        place = self.places[name]
        if isinstance(place, bytes):
            return place
        assert self._scratch is not None
        self._scratch.read_into(data := bytearray(place.stop - place.start), place.start)
        return bytes(data)


def read(file: BinaryIO, name: str) -> Tree:
    """Drain a stream, and return the folder in it that holds the movie."""
    held = _Held()
    comment = ""
    try:
        with tarfile.open(fileobj=file, mode="r|*", bufsize=_BLOCK) as tar:
            for member in tar:
                if member.isfile() and (data := tar.extractfile(member)):
                    held.add(_plain(member.name), data.read())
                elif member.islnk() and _plain(member.linkname) in held.places:
                    held.places[_plain(member.name)] = held.places[_plain(member.linkname)]
            comment = tar.pax_headers.get("comment", "")
            # tarfile stops silently at a cut between members. A whole tar ends with a second block of zeros.
            is_whole = tar.fileobj.read(tarfile.BLOCKSIZE) == bytes(tarfile.BLOCKSIZE)
    except (tarfile.TarError, EOFError, zlib.error):
        is_whole = False
    while file.read(_BLOCK):
        pass
    if not is_whole and not any(path.endswith(MANIFEST) for path in held.places):
        what = "the stream is cut short" if held.places else "it is empty, cut short or no tar stream"
        remedy = "" if held.places else ", or name the file and do not pipe it"
        raise InputError(f"{name}: {what}; check the tool that wrote it{remedy}")
    if file is getattr(sys.stdin, "buffer", None):
        inputs.upstream = set(comment.removeprefix(_INPUTS).split())
    tree = Tree(name, sorted(held.places), held.read)
    return tree.below(_movie_folder(tree))


def _plain(name: str) -> str:
    return posixpath.normpath(name).lstrip("/")


def _movie_folder(tree: Tree) -> str:
    """The folder of an archive that holds its one movie."""
    paths = [posixpath.split(path) for path in tree.names if "__MACOSX" not in path]
    if roots := sorted({folder for folder, file in paths if file in ZARR_ROOTS}, key=len):
        return _sole_store(tree, roots)
    folders = sorted({folder for folder, file in paths if listing.is_frame(file)})
    if len(folders) > 1:
        folders = sorted({folder for folder, file in paths if file.lower() in ctc.TRACK_FILES}) or folders
    if len(folders) != 1:
        found = f"frames in {' and '.join(folders[:2])}" if folders else "no Zarr store and no frames"
        raise InputError(f"{tree.name}: the archive holds {found}; pack one movie")
    return folders[0]


def _sole_store(tree: Tree, groups: list[str]) -> str:
    """The one of the Zarr `groups`, shortest name first, that holds all others."""
    root = groups[0]
    if root and (other := next((group for group in groups if not f"{group}/".startswith(f"{root}/")), None)):
        raise InputError(f"{tree.name}: the archive holds the stores {root} and {other}; pack one movie, or unpack it")
    return root
