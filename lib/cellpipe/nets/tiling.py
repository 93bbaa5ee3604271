"""Running a network over a movie: frame by frame, whole or in tiles, and in several views."""

import math

import numpy as np
import torch
from torch import Tensor

from cellpipe.nets.device import is_out_of_memory, mixed_precision
from cellpipe.nets.network import Network
from cellpipe.nets.views import VIEWS, View
from cellpipe.segment.tiles import Tile
from cellpipe.segment.tiles import tiles as tiles_of

FLOAT_BYTES = 4  # bfloat16 needs less
MAP_COPIES = 5  # of the full-size maps at once: raw, turned back, summed over views, averaged and activated
GPU_SHARE = 0.5  # of the free memory; the rest is for cuDNN's workspace and the allocator's gaps
MOST_GPU_BYTES = 16 << 30  # larger tiles are no faster, and have tensors past the 32-bit indices of some kernels
CPU_BYTES = 3 << 30
MOST_CPU_VOXELS = 1 << 22  # binned; larger tiles are no faster


def tiles(network: Network, shape: np.ndarray, voxels: int) -> list[Tile]:
    """Tiles that see half a training crop past their core, for a frame whose `shape` the network takes."""
    margin = network.rounded(network.spec.crop / 2 / np.array(network.spec.scale))
    return tiles_of(shape, network.stride, margin, voxels)


def bytes_per_voxel(network: Network) -> float:
    """A bound on the memory that prediction takes for each of a tile's voxels, in each view that runs at once.

    The layers work on binned voxels, but the image and the maps have their full size.
    """
    in_layers = network.layer_floats / math.prod(network.spec.shrink)
    in_maps = MAP_COPIES * network.maps
    in_image = 3  # as sent, as viewed, and in the batch
    return FLOAT_BYTES * (in_layers + in_maps + in_image)


def fitting_voxels(network: Network, device: torch.device) -> int:
    """How many of the input's voxels the network can take at once, in the memory that the device has free now."""
    if device.type != "cuda":
        return min(int(CPU_BYTES / bytes_per_voxel(network)), MOST_CPU_VOXELS * math.prod(network.spec.shrink))
    unclaimed, _ = torch.cuda.mem_get_info(device)
    claimed_but_idle = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    room = min(GPU_SHARE * (unclaimed + claimed_but_idle), MOST_GPU_BYTES)
    return max(1, int(room / bytes_per_voxel(network)))


class Mapper:
    """Gives a network's maps for one frame after the other. Where memory runs out, it goes on with smaller tiles.

    Parameters
    ----------
    views
        The maps are averaged over these.
    voxels
        The most in a tile, and in all views of it that run at once. By default, what fits the device.
    """

    def __init__(self, network: Network, views: tuple[View, ...] = VIEWS[:1], voxels: int | None = None) -> None:
        self.network = network.eval()
        self.views = views
        self.voxels = voxels or fitting_voxels(network, network.device)
        self._memories: dict[tuple[int, View], Tensor] = {}  # of the last frame, by tile and first view of a batch
        self._last_frame: np.ndarray | None = None

    def maps(self, frame: np.ndarray) -> np.ndarray:
        """The activated maps (map, [z,] y, x) of the next normalised frame. A 2D network takes it slice by slice."""
        if frame.ndim > self.network.spec.ndim:
            return np.stack([self.maps(plane) for plane in frame], axis=1)
        while True:
            try:
                if self._last_frame is not None and not self._memories:
                    self._run(self._last_frame)  # to remember it in the new tiles
                maps = self._run(frame)
                break
            except RuntimeError as error:
                if not (is_out_of_memory(error) and self._take_less(frame.shape)):
                    raise
            self._memories.clear()
        if self._memories:
            self._last_frame = frame
        return maps

    def _take_less(self, frame_shape: tuple[int, ...]) -> bool:
        """Halve the voxels that run at once. False if the tiles are as small as they can be."""
        shape = self.network.rounded(frame_shape)
        tile = _tile_voxels(tiles(self.network, shape, self.voxels)[0])
        at_once = tile * len(self._batches(tile)[0])
        self.voxels = at_once // 2
        return at_once > _tile_voxels(tiles(self.network, shape, 1)[0])

    def _batches(self, tile_voxels: int) -> list[tuple[View, ...]]:
        """The views that run together: on a GPU, equally many each time, and of one shape."""
        size = 1
        if self.network.device.type != "cpu":
            unswapped = sum(not view.swap for view in self.views)
            while 2 * size <= unswapped and 2 * size * tile_voxels <= self.voxels:
                size *= 2
        return [self.views[first : first + size] for first in range(0, len(self.views), size)]

    @torch.inference_mode()
    def _run(self, frame: np.ndarray) -> np.ndarray:
        network = self.network
        shape = network.rounded(frame.shape)
        padded = torch.from_numpy(_shifted_and_padded(frame, network.spec.shift, shape))
        parts = tiles(network, shape, self.voxels)
        whole = len(parts) == 1
        maps = torch.empty(network.maps, *shape, pin_memory=whole and network.device.type == "cuda")
        for number, tile in enumerate(parts):
            image = padded[tile.seen].to(network.device)
            maps[:, *tile.place] = self.tile_maps(image, number, whole)[:, *tile.core]
        return maps.numpy()[:, *map(slice, frame.shape)]

    def tile_maps(self, image: Tensor, number: int = 0, whole: bool = True) -> Tensor:
        """The activated maps of a frame's tile `number`, on the device.

        Unless it is the `whole` frame, its memory waits on the CPU, so that the device holds one tile at a time.
        """
        total = torch.zeros((), device=image.device)
        for batch in self._batches(image.numel()):
            total = self._add_views(total, image, batch, number, whole)
        return self.network.activate(total[None] / len(self.views))[0]

    def _add_views(self, total: Tensor, image: Tensor, batch: tuple[View, ...], number: int, whole: bool) -> Tensor:
        network = self.network
        memory = self._memories.pop((number, batch[0]), None)
        if memory is not None:
            memory = memory.to(image.device)
        with mixed_precision(image.device):
            raw, memory = network.advance(torch.stack([view.apply(image) for view in batch])[:, None], memory)
        if memory is not None:
            self._memories[number, batch[0]] = memory if whole else memory.cpu()
        for view, maps in zip(batch, raw):
            total = total + view.undo(maps, network.vectors, network.axial)
        return total


def _tile_voxels(tile: Tile) -> int:
    return math.prod(side.stop - side.start for side in tile.seen)


def _shifted_and_padded(frame: np.ndarray, shift: tuple[int, ...], shape: np.ndarray) -> np.ndarray:
    """The frame moved by `shift` pixels in y and x, and filled up to `shape` with the values at its sides."""
    steps = np.array([0, *shift][-frame.ndim :])
    lost = np.clip(-steps, 0, np.array(frame.shape) - 1)
    kept = frame[tuple(slice(first, None) for first in lost)]
    padded = np.pad(kept, np.stack([steps.clip(0), shape - kept.shape], axis=1), "edge")
    return padded[tuple(map(slice, shape))]
