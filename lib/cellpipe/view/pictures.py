"""The page's pictures: each channel of each frame as a JPEG, as fine as the room allows."""

import base64
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import imagecodecs
import numpy as np

from cellpipe.base.parallel import ordered_map
from cellpipe.io import Source
from cellpipe.model import Grid
from cellpipe.view.screen import Brightness, Image, binned, projected, sample_frames

MOST_PIXELS = 2560**2  # of one picture, which a browser must decode at every step
LONGEST_SIDE = 16_000  # pixels; browsers draw no larger picture
QUALITIES = (85, 70, 50)  # of JPEG; all are tried before a picture is binned further
QUALITY_RANGE = 3  # the best quality takes at most this many times the bytes of the worst
SMALLEST_SIDE = 32  # pixels; a picture is not binned beyond this, whatever it takes
SLICES_SHARE = 0.5  # of a 3D movie's room; the rest is for its projections
KEPT_VOXELS = 1 << 28  # of the sample frames together; past this, one frame serves as the sample
SLACK = 1.04  # by which the whole movie may pass the room that its samples kept to


class Channels(NamedTuple):
    """The raw images: the channels' names ("" where there is none), and a function that gives (channel, [z,] y, x)."""

    names: tuple[str, ...]
    frame: Image

    @classmethod
    def of(cls, source: Source, every_channel: bool) -> "Channels":
        names = tuple(name or f"channel {index}" for index, name in enumerate(source.channels))
        if every_channel:
            return cls(names, source.all_channels)
        return cls((names[source.channel],), lambda t: source.frame(t)[None])


@dataclass(frozen=True)
class _Coding:
    """How one view of a frame becomes a JPEG: its projection or, with `sliced`, all its slices side by side."""

    grid: Grid
    sliced: bool
    shrink: int
    quality: int

    @property
    def factors(self) -> tuple[int, ...]:
        """The sides of the voxels that are binned. Slices are binned only so far that they are no thicker than wide."""
        depth = [max(1, int(self.shrink / self.grid.scale[0]))] if self.sliced else []
        return (*depth, self.shrink, self.shrink)

    @property
    def tiles(self) -> tuple[int, int, int, int]:
        """The picture's rows and columns of slices, and the height and width of each."""
        sides = self.grid.shape[-len(self.factors) :]
        *depth, height, width = (math.ceil(side / factor) for side, factor in zip(sides, self.factors))
        count = math.prod(depth)
        columns = min(count, math.ceil(math.sqrt(count * height / width)))
        return math.ceil(count / columns), columns, height, width

    @property
    def can_be_drawn(self) -> bool:
        rows, columns, height, width = self.tiles
        return rows * height * columns * width <= MOST_PIXELS and max(rows * height, columns * width) <= LONGEST_SIDE

    def encode(self, image: np.ndarray, brightness: Brightness) -> str:
        rows, columns, height, width = self.tiles
        greys = brightness.greys(binned(_view(image, self.sliced), self.factors)).reshape(-1, height, width)
        greys = np.pad(greys, [(0, rows * columns - len(greys)), (0, 0), (0, 0)])
        sheet = greys.reshape(rows, columns, height, width).swapaxes(1, 2).reshape(rows * height, columns * width)
        jpeg = imagecodecs.jpeg8_encode(np.ascontiguousarray(sheet), self.quality, optimize=True)
        return base64.b64encode(jpeg).decode()

    def described(self) -> dict[str, Any]:
        _, columns, height, width = self.tiles
        return {"shrink": self.shrink, "depth": self.factors[0], "columns": columns, "height": height, "width": width}


def pictures(channels: Channels, grid: Grid, room: float, workers: int) -> dict[str, Any]:
    """The views "top" and, in 3D, "slices": each one's layout, and its "frames" as base64 JPEGs by frame and channel.

    Together they take about `room` bytes at most.
    """
    samples = sample_frames(grid.frames)
    if len(samples) * len(channels.names) * grid.voxels > KEPT_VOXELS:
        samples = [grid.frames // 2]
    sample = lru_cache(len(samples))(channels.frame)
    shares = {"top": 1.0} if grid.ndim == 2 else {"top": 1 - SLICES_SHARE, "slices": SLICES_SHARE}
    brightness = {
        view: [
            Brightness.of(_view(sample(t)[c], view == "slices") for t in samples) for c in range(len(channels.names))
        ]
        for view in shares
    }

    def encode(image: np.ndarray, view: str, coding: _Coding) -> list[str]:
        return [coding.encode(channel, scale) for channel, scale in zip(image, brightness[view])]

    def finest(view: str, bytes_a_frame: float) -> _Coding:
        too_large = False  # at this binning, by more than a lower quality could make up for
        for coding in _codings(grid, view == "slices"):
            if too_large and coding.quality != QUALITIES[0]:
                continue
            size = np.mean([sum(map(len, encode(sample(t), view, coding))) for t in samples])
            if size <= bytes_a_frame:
                break
            too_large = bool(size > QUALITY_RANGE * bytes_a_frame)
        return coding

    def movie(codings: dict[str, _Coding]) -> list[dict[str, list[str]]]:
        def frame(t: int) -> dict[str, list[str]]:
            image = sample(t) if t in samples else channels.frame(t)
            return {view: encode(image, view, coding) for view, coding in codings.items()}

        return list(ordered_map(frame, range(grid.frames), workers))

    aim = room
    codings: dict[str, _Coding] = {}
    while (coarser := {view: finest(view, share * aim / grid.frames) for view, share in shares.items()}) != codings:
        codings = coarser
        frames = movie(codings)
        size = sum(len(jpeg) for frame in frames for jpegs in frame.values() for jpeg in jpegs)
        if size <= SLACK * room:
            break
        # The samples were simpler than the rest of the movie: aim as far under their own size as it went over.
        sampled = np.mean([len("".join(jpeg for jpegs in frames[t].values() for jpeg in jpegs)) for t in samples])
        aim = float(sampled * grid.frames * room / size)
    return {
        view: coding.described() | {"frames": [frame[view] for frame in frames]} for view, coding in codings.items()
    }


def _view(image: np.ndarray, sliced: bool) -> np.ndarray:
    return image if sliced else projected(image)


def _codings(grid: Grid, sliced: bool) -> Iterator[_Coding]:
    """The codings that a browser can draw, from the finest to the coarsest."""
    shrink = 1
    while True:
        if _Coding(grid, sliced, shrink, QUALITIES[0]).can_be_drawn:
            yield from (_Coding(grid, sliced, shrink, quality) for quality in QUALITIES)
            if max(grid.shape[-2:]) / shrink < 2 * SMALLEST_SIDE:
                return
        shrink += 1 + shrink // 4
