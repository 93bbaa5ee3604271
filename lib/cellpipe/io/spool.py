"""Masks that wait in scratch space, so that a segmenter's memory does not grow with the movie."""

import tempfile
import threading
import weakref
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from cellpipe.model import Grid, Objects, Runs
from cellpipe.model.runs import paint

_RUN = np.dtype([("start", np.int64), ("length", np.int32), ("owner", np.int32)])


class Spooled(Objects):
    """The objects of one-frame movies, joined on `grid`. Past 16 MB their runs lie in a nameless file.

    Writing them reads one frame at a time; any use of `runs` loads them all.
    """

    def __init__(self, grid: Grid, frames: Iterable[Objects]) -> None:
        file = tempfile.SpooledTemporaryFile(1 << 24)  # noqa: SIM115
        weakref.finalize(self, file.close)
        ends, rows, count = [0], [], 0
        for t, found in enumerate(frames):
            start, length, owner = found.runs
            file.write(np.rec.fromarrays([start + t * grid.voxels, length, owner + count], dtype=_RUN).tobytes())
            ends.append(file.tell())
            rows.append({"area": found.area, "frame": found.frame + t, "centroid": found.centroid, **found.columns})
            count += len(found)
        columns = {name: np.concatenate([row.pop(name) for row in rows]) for name in list(rows[0])}
        measured = {name: columns.pop(name) for name in ("area", "frame", "centroid")}
        vars(self).update(measured, grid=grid, columns=columns, _file=file, _ends=ends, _lock=threading.Lock())

    def _frames(self, first: int, last: int) -> Runs:
        file, ends, lock = (vars(self)[name] for name in ("_file", "_ends", "_lock"))
        with lock:
            file.seek(ends[first])
            table = np.frombuffer(file.read(ends[last] - ends[first]), _RUN)
        return Runs(*(table[name].copy() for name in Runs._fields))

    @cached_property
    def runs(self) -> Runs:
        return self._frames(0, self.grid.frames)

    def paint(self, value: np.ndarray, t: int, layers: slice = slice(None)) -> np.ndarray:
        return paint(self._frames(t, t + 1), value, self.grid, t, layers)
