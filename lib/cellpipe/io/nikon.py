"""Nikon's ND2 files, through the nd2 package."""

import math
import threading
import weakref
from functools import partial
from pathlib import Path
from typing import Any

import nd2
import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.base.groups import spread
from cellpipe.io import units
from cellpipe.io.axes import Index
from cellpipe.io.reading import Reading
from cellpipe.io.recording import Facts, Recording, Series, by_planes, split_series

TIMED_FRAMES = 25  # spread over the movie: enough to show its interval, and a change of pace
MAPPED_BYTES = 2**27  # that are read through one memory map; all count towards the job's memory until it is closed
_OTHER_LOOPS = "U"  # nd2's letter for a loop that is not over time, depth or position
_IN_A_PLANE = "CYXS"


class _File:
    """An open file that closes when the last reader lets go of it."""

    def __init__(self, path: Path) -> None:
        self.nd2 = nd2.ND2File(path)
        self.lock = threading.Lock()
        self._mapped = 0
        weakref.finalize(self, self.nd2.close)

    def plane(self, number: int) -> np.ndarray:
        """All channels of one plane, as a view of the map. Hold the `lock` until it is copied."""
        pixels = self.nd2.read_frame(number)
        self._mapped += pixels.nbytes
        return pixels

    def release_memory(self) -> None:
        if self._mapped > MAPPED_BYTES:
            self.nd2.close()
            self.nd2.open()
            self._mapped = 0


def series_in(path: Path, reading: Reading) -> list[Series]:
    """A series for each stage position."""
    file = _File(path)
    count = file.nd2.sizes.get("P", 1)
    loop: Any = next((loop for loop in file.nd2.experiment if loop.type == "XYPosLoop"), None)
    names = [point.name or "" for point in loop.parameters.points] if loop else []
    names = names if len(names) == count else [""] * count
    sizes = {axis: size for axis, size in file.nd2.sizes.items() if axis != "P"}
    series = []
    for position, name in enumerate(names):
        open_position = partial(_recording, file, position)
        series += split_series(name, "".join(sizes), list(sizes.values()), _OTHER_LOOPS, open_position)
    return series


def _recording(file: _File, position: int) -> Recording:
    sizes = dict(file.nd2.sizes)
    loops = {axis: size for axis, size in sizes.items() if axis not in _IN_A_PLANE}
    # The planes are stored in the order of the loops.
    numbers = np.arange(math.prod(loops.values())).reshape(tuple(loops.values()))
    if "P" in loops:
        numbers = np.asarray(numbers.take(position, list(loops).index("P")))
        del loops["P"], sizes["P"]
    taken = numbers < file.nd2.attributes.sequenceCount
    if not taken.all():
        # An acquisition that was stopped lacks its last planes, which nd2 would give as black ones.
        frames = int(taken.reshape(len(taken), -1).all(axis=1).sum()) if next(iter(loops), "") == "T" else 0
        if not frames:
            raise InputError("the acquisition was stopped before this series had one whole frame")
        numbers = numbers[:frames]
        sizes["T"] = frames
    shape = tuple(sizes.values())

    read = by_planes(shape, len(loops), lambda place: file.plane(int(numbers[place])))

    def copied(index: Index) -> np.ndarray:
        is_stack = any(isinstance(step, slice) and size > 1 for step, size in zip(index, numbers.shape))
        with file.lock:
            file.release_memory()
            return read(index) if is_stack else np.array(read(index))  # a stack of planes is a copy already

    firsts = []
    if "T" in loops:
        firsts = np.moveaxis(numbers, list(loops).index("T"), 0).reshape(sizes["T"], -1)[:, 0].tolist()
    return Recording("".join(sizes), shape, copied, _facts(file.nd2, firsts), is_certain=True)


def _facts(file: Any, firsts: list[int]) -> Facts:
    """The facts of a movie whose frames begin with the planes `firsts`."""
    channels = file.metadata.channels or []
    sizes = {}
    if channels:
        volume = channels[0].volume
        stated = zip("XYZ", volume.axesCalibration, volume.axesCalibrated)
        sizes = {axis: (size, "µm") for axis, size, is_calibrated in stated if is_calibrated}
    periods = {loop.parameters.periodMs for loop in file.experiment if loop.type == "TimeLoop"}
    periods |= {
        each.periodMs for loop in file.experiment if loop.type == "NETimeLoop" for each in loop.parameters.periods
    }
    planned = units.seconds(periods.pop(), "ms") if len(periods) == 1 else None
    timed = spread(0, len(firsts), TIMED_FRAMES) if firsts and not file.is_legacy else []
    stamps = {t: file.frame_metadata(firsts[t]).channels[0].time.relativeTimeMs / 1000 for t in timed}
    return Facts(sizes, units.interval_of(planned, stamps), [each.channel.name or "" for each in channels])
