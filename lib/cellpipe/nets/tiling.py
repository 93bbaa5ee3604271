"""Running a network over a movie: frame by frame, whole or in tiles, and in several views."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import groupby

import numpy as np
import torch
from torch import Tensor

from cellpipe.nets.device import mixed_precision
from cellpipe.nets.network import Network
from cellpipe.nets.views import VIEWS, View
from cellpipe.segment.tiles import Tile
from cellpipe.segment.tiles import tiles as tiles_of

BYTES_PER_VOXEL = 400  # at a network's peak, in 3D
CPU_VOXELS = 1 << 22


def tiles(network: Network, shape: np.ndarray, voxels: int) -> list[Tile]:
    """Tiles that see half a training crop past their core, for a frame whose `shape` the network takes."""
    margin = network.rounded(network.spec.crop / 2 / np.array(network.spec.scale))
    return tiles_of(shape, network.stride, margin, voxels)


def fitting_voxels(network: Network) -> int:
    """How many of the input's voxels the network can take at once."""
    room = CPU_VOXELS
    if network.device.type == "cuda":
        room = min(torch.cuda.get_device_properties(network.device).total_memory // (2 * BYTES_PER_VOXEL), 1 << 26)
    return room * int(np.prod(network.spec.shrink))


def predict_maps(
    network: Network, frames: Iterable[np.ndarray], views: tuple[View, ...] = VIEWS[:1], voxels: int | None = None
) -> Iterator[np.ndarray]:
    """The activated maps of each normalised frame. Only the network's memory of the last frame is kept.

    A 2D network takes a 3D frame slice by slice.
    """
    network.eval()
    memories: dict[tuple[int, View], Tensor | None] = {}
    maps = partial(_frame_maps, network, views=views, voxels=voxels or fitting_voxels(network), memories=memories)
    for frame in frames:
        yield maps(frame) if frame.ndim == network.spec.ndim else np.stack(list(map(maps, frame)), axis=1)


@torch.inference_mode()
def _frame_maps(
    network: Network, frame: np.ndarray, views: tuple[View, ...], voxels: int, memories: dict
) -> np.ndarray:
    shape, shift = network.rounded(frame.shape), np.array([0, *network.spec.shift][-frame.ndim :])
    moved = frame[tuple(slice(min(max(-by, 0), side - 1), None) for by, side in zip(shift, frame.shape))]
    moved = np.pad(moved, np.stack([shift.clip(0), shape - moved.shape], axis=1), "edge")
    padded = torch.from_numpy(moved[tuple(map(slice, shape))])
    parts, maps = tiles(network, shape, voxels), None
    for number, tile in enumerate(parts):
        image, total = padded[tile.seen].to(network.device), torch.zeros((), device=network.device)
        at_once = max(1, voxels // image.numel()) if image.is_cuda else 1
        for _, alike in groupby(zip(views, np.arange(len(views)) // at_once), lambda item: (item[0].swap, item[1])):
            batch = [view for view, _ in alike]
            with mixed_precision(network.device):
                raw, memory = network.advance(
                    torch.stack([view.apply(image) for view in batch])[:, None], memories.get((number, batch[0]))
                )
            memories[number, batch[0]] = memory
            total = sum((view.undo(each, network.vectors, network.axial) for view, each in zip(batch, raw)), total)
        core = network.activate(total[None] / len(views))[0][(slice(None), *tile.core)]
        maps = torch.empty(len(core), *shape, pin_memory=image.is_cuda) if maps is None else maps
        maps[(slice(None), *tile.place)] = core
    assert maps is not None
    return maps.numpy()[(slice(None), *map(slice, frame.shape))]
