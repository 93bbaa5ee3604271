"""Running the network over the planes of one frame."""

from typing import NamedTuple

import numpy as np

from cellpipe.base.parallel import ordered_map
from cellpipe.segment.cells.maps import MAPS, STRIDE, Levels, network_input
from cellpipe.segment.cells.model import Network
from cellpipe.segment.tiles import Tile, rounded_up, tiles

TILE_PIXELS = 1 << 20  # the network needs about 200 bytes for each
UNSURE = 0.16  # the maps' variance for each pixel of foreground; clear nuclei have about 0.1, at their outlines
BARE = 0.005  # a share of foreground too small to be worth a second look
TILE_MARGIN = 64  # pixels, half a training crop


class Maps(NamedTuple):
    """The network's `MAPS` as (z, y, x), with chances in place of log-odds."""

    foreground: np.ndarray
    height: np.ndarray
    border: np.ndarray
    size: np.ndarray


def predict(
    network: Network, planes: np.ndarray, slice_step: int, levels: Levels | None = None, threads: int = 1
) -> Maps:
    """The maps of planes (z, y, x). In a volume each is seen with those `slice_step` above and below it."""
    levels = levels or Levels.of(planes)
    slices, height, width = planes.shape
    shape = rounded_up((height, width), STRIDE)
    raw = np.empty((len(MAPS), slices, *shape), np.float32)
    padded = np.pad(planes, [(0, 0), (0, shape[0] - height), (0, shape[1] - width)], "symmetric")

    def run(job: tuple[int, Tile]) -> None:
        z, tile = job
        others = np.clip([z - slice_step, z + slice_step], 0, slices - 1)
        beside = padded[:, *tile.seen][others] if slices > 1 else None
        raw[:, z][:, *tile.place] = network(network_input(padded[z][tile.seen], levels, beside))[:, *tile.core]

    parts = tiles(shape, STRIDE, np.full(2, TILE_MARGIN), TILE_PIXELS)
    for _ in ordered_map(run, [(z, tile) for z in range(slices) for tile in parts], threads):
        pass
    maps = Maps(*raw[:, :, :height, :width])
    for log_odds in (maps.foreground, maps.border):
        log_odds[:] = chance_of(log_odds)
    return maps


def chance_of(log_odds: np.ndarray) -> np.ndarray:
    """The logistic function, in a form that cannot overflow."""
    return 0.5 + 0.5 * np.tanh(0.5 * log_odds)


def with_second_look(network: Network) -> Network:
    """A network that, where it is unsure, looks at the image's mirror image too, and gives the mean of both."""

    def mirrored(images: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(images[:, ::-1, ::-1].swapaxes(1, 2))

    def careful(channels: np.ndarray) -> np.ndarray:
        raw = network(channels)
        sampled = Maps(*raw[:, ::4, ::4])
        foreground = chance_of(sampled.foreground)
        border = chance_of(sampled.border)
        doubt = np.sum(foreground * (1 - foreground) + 2 * border * (1 - border))
        if doubt < UNSURE * (foreground.sum() + BARE * foreground.size):
            return raw
        return (raw + mirrored(network(mirrored(channels)))) / 2

    return careful
