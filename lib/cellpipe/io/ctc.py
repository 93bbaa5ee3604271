"""Cell Tracking Challenge folders: one TIFF for each frame, and a text table of tracks."""

import re
from collections.abc import Callable, Iterator

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.base.parallel import ordered_map
from cellpipe.io import marks, tiff
from cellpipe.io.faults import blame
from cellpipe.io.listing import is_tiff as is_tiff
from cellpipe.io.tree import Tree
from cellpipe.model import Grid, Sequence

HIGHEST_LABEL = 65_535
TRACK_FILES = ("res_track.txt", "man_track.txt")
_WHOLE_NUMBER = re.compile(r"-?[0-9]{1,18}(\.0*)?|[0-9](\.[0-9]+)?[eE]\+?0*1?[0-9]")


def read_tracks(tree: Tree, frame: str) -> np.ndarray | None:
    """The rows of a folder's track file, if it has one. Of a truth's and a result's, the one that suits `frame`."""
    tables = [name for name in tree.names if name.lower() in TRACK_FILES]
    if not tables:
        # Without a word the masks would pass for untracked ones.
        misnamed = [
            name for name in tree.names if re.fullmatch(r"(?!\.).*(res|man)_tracks?\b.*\.(txt|csv)", name, re.I)
        ]
        if misnamed:
            raise InputError(f"{misnamed[0]} looks like its track file; call it res_track.txt, or move it away")
        return None
    name = min(tables, key=lambda name: name.lower().startswith("man") != frame.startswith("man"))
    with blame(name):
        try:
            text = tree.read(name).decode("utf-8-sig")
        except UnicodeDecodeError:
            raise InputError("it is no plain text; save it as UTF-8") from None
        return parse_tracks(text)


def parse_tracks(text: str) -> np.ndarray:
    """The rows (label, first frame, last frame, parent) of a track file.

    >>> parse_tracks("1 0 4 0\\n2 5 9 1\\n")
    array([[1, 0, 4, 0],
           [2, 5, 9, 1]])
    """
    rows = []
    for number, line in enumerate(text.splitlines(), 1):
        fields = line.split()
        if not fields:
            continue
        if len(fields) != 4 or not all(_WHOLE_NUMBER.fullmatch(field) and float(field) % 1 == 0 for field in fields):
            raise InputError(f"line {number} is {line[:60]!r}, not 'label first-frame last-frame parent'; mend it")
        # numpy's savetxt writes 1.0e+00.
        rows.append([int(float(field) if "e" in field.lower() else field.partition(".")[0]) for field in fields])
    return np.array(rows, np.int64).reshape(-1, 4)


def frame_members(
    grid: Grid, frame: Callable[[int], np.ndarray], prefix: str, workers: int
) -> Iterator[tuple[str, bytes]]:
    """The files of a movie of images or masks."""
    digits = grid.digits or max(3, len(str(grid.numbers[-1])))
    names = (f"{prefix}{number:0{digits}}.tif" for number in grid.numbers)
    files = ordered_map(lambda t: tiff.encode_frame(frame(t), grid), range(grid.frames), grid.threads(workers))
    return zip(names, files)


def members(
    sequence: Sequence, workers: int, prefix: str = "mask", track_file: str = "res_track.txt"
) -> Iterator[tuple[str, bytes]]:
    """The files of a sequence whose labels fit in 16 bits."""
    labels = sequence.labels.astype(np.uint16)
    yield from frame_members(sequence.grid, lambda t: sequence.objects.paint(labels, t), prefix, workers)
    if sequence.lineage is not None:
        rows = sequence.lineage.table(sequence.numbers).tolist()
        yield track_file, "".join("{} {} {} {}\n".format(*row) for row in rows).encode()
        yield from marks.folder_members(sequence)
