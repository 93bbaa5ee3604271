"""Zip files: a Zarr store or a folder of frames, read a member at a time."""

import weakref
import zipfile
from pathlib import Path

from cellpipe.io import stream
from cellpipe.io.faults import blame
from cellpipe.io.tree import Tree


def open_zip(path: Path) -> Tree:
    """The folder in a zip file that holds the movie. Nothing is unpacked to disk."""
    with blame(str(path)):
        archive = zipfile.ZipFile(path)

    def content(name: str) -> bytes:
        return archive.read(name)

    weakref.finalize(content, archive.close)
    tree = Tree(str(path), sorted({name for name in archive.namelist() if not name.endswith("/")}), content)
    return tree.below(stream._movie_folder(tree))
