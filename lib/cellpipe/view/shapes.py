"""The page's masks: each object's runs, frame by frame. web/masks.js reads them.

Masks are never binned. Where room is short, rows and slices are left out instead. Every run in the page thus lies on
its mask, and so does every place that a click on it gives.
"""

import base64
import math
import zlib
from typing import Any

import numpy as np

from cellpipe.base.groups import best
from cellpipe.base.parallel import ordered_map
from cellpipe.model import Objects
from cellpipe.model.runs import coordinates

BYTES_A_RUN = 1.0  # few masks compress to less, so no finer stride is worth a try
COMPRESSION = 5  # zlib's level; higher ones gain 2 % in twice the time


def packed(data: bytes) -> str:
    """Bytes deflated, as text that can stand in a script."""
    return base64.b64encode(zlib.compress(data, COMPRESSION)).decode()


def shapes(layers: dict[str, Objects], room: float, workers: int) -> dict[str, Any]:
    """The "strides" along z and y, and for each of the "layers" its packed frames, in about `room` bytes at most."""
    grid = next(iter(layers.values())).grid
    runs = sum(int(objects.run_bounds[-1]) for objects in layers.values())
    tallest = max(int(np.max(objects.radius, initial=0) * 4) for objects in layers.values())
    stride = 1
    while True:
        depth = max(1, int(stride / grid.scale[0])) if grid.ndim == 3 else 1
        is_last = stride >= tallest  # each mask is down to a run or two
        if is_last or BYTES_A_RUN * runs / (depth * stride) <= room:
            frames = {name: _frames(objects, (depth, stride), workers) for name, objects in layers.items()}
            if is_last or sum(len(frame) for layer in frames.values() for frame in layer) <= room:
                return {"strides": (depth, stride), "layers": frames}
        stride += math.ceil(stride / 2)


def _frames(objects: Objects, strides: tuple[int, int], workers: int) -> list[str]:
    return list(ordered_map(lambda t: _frame(objects, t, strides), range(objects.grid.frames), workers))


def _frame(objects: Objects, t: int, strides: tuple[int, int]) -> str:
    """The number of objects, each one's number of runs, and then the runs' z, y, x and last x, column by column.

    Each column holds the changes from run to run. These are small, and compress to about a byte a run.
    """
    grid = objects.grid
    count = objects.bounds[t + 1] - objects.bounds[t]
    if not count:
        return ""
    runs = objects.runs_in(t, t + 1)
    start, length, owner = runs.rows(np.argsort(runs.owner, kind="stable"))
    owner = owner - objects.bounds[t]
    *_, y, x = axes = coordinates(start, grid)
    z = axes[1] if grid.ndim == 3 else np.zeros_like(y)

    kept = (z % strides[0] == 0) & (y % strides[1] == 0)
    missed = np.bincount(owner[kept], minlength=count) == 0
    kept[best(owner, length, count)[missed]] = True
    changes = [np.diff(column[kept], prepend=0) for column in (z, y, x, x + length - 1)]
    numbers = np.concatenate([[count], np.bincount(owner[kept]), *changes])
    # The sign goes into the lowest bit, and like bytes go together: the upper three are then nearly all 0.
    unsigned = ((numbers << 1) ^ (numbers >> 63)).astype("<u4")
    return packed(unsigned.view(np.uint8).reshape(-1, 4).T.tobytes())
