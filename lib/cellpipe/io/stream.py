"""Tar streams: a store or a CTC folder on its way through a pipe."""

import io
import posixpath
import shutil
import tarfile
import tempfile
import threading
import weakref
import zlib
from typing import BinaryIO

from cellpipe.base.errors import InputError
from cellpipe.io import ctc, store
from cellpipe.io.tree import Members, Tree

ZARR_ROOTS = ("zarr.json", ".zgroup", ".zarray")
_BLOCK = 1 << 16


def write(members: Members, file: BinaryIO) -> None:
    with tarfile.open(fileobj=file, mode="w|", bufsize=_BLOCK) as tar:
        for name, data in members:
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    file.flush()


def read(file: BinaryIO, name: str) -> Tree:
    """Drain a stream, and return the folder in it that holds the movie.

    Members go into one nameless scratch file, so their names never become paths and nothing can be left behind.
    """
    spool, lock = tempfile.SpooledTemporaryFile(1 << 27), threading.Lock()  # noqa: SIM115
    places: dict[str, tuple[int, int]] = {}
    try:
        with tarfile.open(fileobj=file, mode="r|*", bufsize=_BLOCK) as tar:
            for member in tar:
                path = posixpath.normpath(member.name).lstrip("/")
                if member.isfile() and (data := tar.extractfile(member)):
                    offset = spool.tell()
                    shutil.copyfileobj(data, spool)
                    places[path] = offset, member.size
                elif member.islnk() and (target := posixpath.normpath(member.linkname).lstrip("/")) in places:
                    places[path] = places[target]
            # tarfile stops silently at a cut between members. A whole tar ends with a second block of zeros.
            whole = tar.fileobj.read(tarfile.BLOCKSIZE) == bytes(tarfile.BLOCKSIZE)
    except (tarfile.TarError, EOFError, zlib.error):
        whole = False
    while file.read(_BLOCK):
        pass
    if not whole and not any(path.endswith(store.MANIFEST) for path in places):
        spool.close()
        what = "the stream is cut short" if places else "it is empty, cut short or no tar stream"
        raise InputError(f"{name}: {what}; check the tool that wrote it")

    def content(path: str) -> bytes:
        offset, size = places[path]
        with lock:
            spool.seek(offset)
            return spool.read(size)

    weakref.finalize(content, spool.close)
    tree = Tree(name, sorted(places), content)
    return tree.below(_movie_folder(tree))


def _movie_folder(tree: Tree) -> str:
    paths = [posixpath.split(path) for path in tree.names if "__MACOSX" not in path]
    if stores := [folder for folder, file in paths if file in ZARR_ROOTS]:
        return min(stores, key=len)
    folders = sorted({folder for folder, file in paths if ctc.is_tiff(file)})
    if len(folders) > 1:
        folders = sorted({folder for folder, file in paths if file.lower() in ctc.TRACK_FILES}) or folders
    if len(folders) != 1:
        found = f"frames in {' and '.join(folders[:2])}" if folders else "no Zarr store and no TIFF frames"
        raise InputError(f"{tree.name}: the tar holds {found}; pack one movie")
    return folders[0]
