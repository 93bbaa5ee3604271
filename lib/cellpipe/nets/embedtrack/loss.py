"""The loss of equations 4.2 to 4.11, for all cells of a batch at once.

Each cell's Lovász hinge is taken over a window around it. All windows lie end to end in one flat list, so that one
sort serves them all and the work does not depend on the number of cells.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from cellpipe.masks.annotated import UNKNOWN, UNSURE
from cellpipe.model import Sequence
from cellpipe.nets.embedtrack.cluster import BANDWIDTH_GAIN

WEIGHTS = {"instance": 1, "variance": 10, "seed": 1, "track": 1}
WEISZFELD_STEPS = 3  # bring a centre within a pixel of the geometric median
# Two sort keys become one integer: the first in its high half, the second in its low half.
HALF_BITS = 32
ERROR_STEPS = 2**30  # for each unit of a hinge's error, which is at most 2
DISTANCE_STEPS = 1024  # for each voxel width


def windows(labels: np.ndarray, before: np.ndarray, margin: np.ndarray) -> dict[str, Any]:
    """Each cell's box with a `margin` of voxels, for the `labels` and `before` of a `sampling.Batch`.

    Returns
    -------
    dict
        "labels" as given. For each cell, those of the later frames first: its "label", its "crop", and its window's
        "low" corner and "sides". For each cell of the later frames: the cell that it should point at, "previous",
        which is itself if it is new, and whether that is known, "tracked". The voxels in their windows,
        "later_voxels", and in all windows, "voxels".
    """
    examples = labels.shape[1]
    masks = Sequence.from_array(labels.reshape(-1, *labels.shape[2:]).clip(0), check=False)
    cells = masks.objects
    low = np.maximum(cells.box[0] - margin, 0)
    sides = np.minimum(cells.box[1] + margin, cells.grid.shape) - low
    voxels = sides.prod(axis=1)
    later_cells = int(cells.bounds[examples])
    predecessor = before[masks.labels[:later_cells] - 1]
    cell_of_label = np.argsort(masks.labels)
    return {
        "labels": labels,
        "label": masks.labels,
        "crop": cells.frame,
        "low": low,
        "sides": sides,
        "previous": np.where(predecessor >= 0, cell_of_label[predecessor.clip(0)], np.arange(later_cells)),
        "tracked": predecessor != UNKNOWN,
        "later_voxels": int(voxels[:later_cells].sum()),
        "voxels": int(voxels.sum()),
    }


class _Listed(NamedTuple):
    """The voxels of all windows, end to end.

    For each: the cell that is its `owner`, its flat index `pixel` in the batch, and its `position` in voxel widths.
    `first` is each cell's first place in the list.
    """

    owner: Tensor
    pixel: Tensor
    position: Tensor
    first: Tensor


def _listed(cells: dict[str, Any], shape: tuple[int, ...], scale: tuple[float, ...]) -> _Listed:
    size = cells["sides"].prod(1)
    owner = torch.repeat_interleave(size, output_size=cells["voxels"])
    first = size.cumsum(0) - size

    rest = torch.arange(len(owner), device=owner.device) - first[owner]
    index: list[Tensor] = []
    for axis in reversed(range(len(shape))):
        side = cells["sides"][:, axis][owner]
        index.insert(0, rest % side + cells["low"][:, axis][owner])
        rest = rest // side

    pixel = cells["crop"][owner]
    for along, extent in zip(index, shape):
        pixel = pixel * extent + along
    position = torch.stack([along * step for along, step in zip(index, scale)], 1).float()
    return _Listed(owner, pixel, position, first)


def terms(
    maps: Tensor, backwards: Tensor, scale: tuple[float, ...], unit: float, cells: dict[str, Any]
) -> dict[str, Tensor]:
    """The four terms, each summed over the cells and averaged over the crops.

    Parameters
    ----------
    maps
        The activated segmentation maps of all crops.
    backwards
        The tracking offsets of the later crops, in voxel widths.
    scale, unit
        The voxels' sides and the kernels' unit, in voxel widths.
    cells
        What `windows` gave, with tensors for arrays.
    """
    ndim = len(scale)
    count = len(cells["label"])
    owner, pixel, position, first = _listed(cells, maps.shape[2:], scale)
    true_label = cells["labels"].reshape(-1)[pixel]
    inside = (true_label == cells["label"][owner]).float()
    known = true_label != UNSURE

    area = _sums(inside, owner, count)
    share_of_cell = inside / area[owner]
    centre = medoids(position, inside, owner, count)
    offset, bandwidth, seediness = _at(maps, pixel).split([ndim, ndim, 1], 1)
    mean_bandwidth = _sums(bandwidth * share_of_cell[:, None], owner, count)
    precision = (torch.exp(BANDWIDTH_GAIN * mean_bandwidth) / unit**2).index_select(0, owner)
    nearness = _kernel(position + offset - centre[owner], precision)

    later = slice(cells["later_voxels"])
    earlier_centre = centre[cells["previous"]][owner[later]]
    earlier_nearness = _kernel(position[later] + _at(backwards, pixel[later]) - earlier_centre, precision[later])
    tracked = known[later] & cells["tracked"][owner[later]]

    background = (cells["labels"] == 0).flatten(0, 1).flatten(1)
    background_seeds = (maps[:, 2 * ndim].flatten(1) ** 2 * background).sum(1) / background.sum(1).clamp(min=1)
    summed = {
        "instance": lovasz(nearness, inside, known, owner, first, area),
        "variance": (((bandwidth - mean_bandwidth.detach()[owner]) ** 2).sum(1) * share_of_cell).sum(),
        "seed": ((seediness[:, 0] - nearness.detach()) ** 2 * share_of_cell).sum() + background_seeds.sum(),
        "track": lovasz(earlier_nearness, inside[later], tracked, owner[later], first, area),
    }
    return {name: value / len(maps) for name, value in summed.items()}


def total(parts: dict[str, Tensor]) -> Tensor:
    """The weighted sum of the `terms`."""
    return torch.stack([WEIGHTS[name] * value for name, value in parts.items()]).sum()


def _kernel(miss: Tensor, precision: Tensor) -> Tensor:
    return torch.exp(-(miss**2 * precision).sum(1))


def _sums(values: Tensor, owner: Tensor, count: int) -> Tensor:
    return values.new_zeros(count, *values.shape[1:]).index_add(0, owner, values)


def _at(maps: Tensor, pixel: Tensor) -> Tensor:
    """A row of all maps' values for each flat index."""
    return maps.movedim(1, -1).reshape(-1, maps.shape[1]).index_select(0, pixel)


def lovasz(nearness: Tensor, inside: Tensor, counts: Tensor, owner: Tensor, first: Tensor, area: Tensor) -> Tensor:
    """The sum of the cells' Lovász hinges (Berman et al., 2018) of the scores ``2 * nearness - 1``.

    For each listed voxel, `inside` tells whether it belongs to its window's cell `owner`, and `counts` whether it is
    part of the loss. For each cell, `first` is its first place in the list.
    """
    error = 2 * (inside - nearness).abs() * counts
    with torch.no_grad():
        order = torch.argsort((owner << HALF_BITS) - (error * ERROR_STEPS).long(), stable=True)
        rank_in_window = torch.arange(len(owner), device=owner.device) - first[owner] + 1
        is_hit = inside[order].long()
        hits = is_hit.cumsum(0)
        hits = hits - (hits - is_hit)[first[owner]]  # counted within each window
        union = area[owner] + (rank_in_window - hits)
        # How much the Jaccard loss rises when this pixel is wrong as well as those before it.
        rise = torch.where(is_hit > 0, 1 / union, (area[owner] - hits) / (union * (union - 1).clamp(min=1)))
    return (error.index_select(0, order) * rise).sum()


@torch.no_grad()
def medoids(position: Tensor, inside: Tensor, owner: Tensor, count: int) -> Tensor:
    """For each of `count` cells, its pixel nearest to its geometric median, which Weiszfeld's steps find."""
    homogeneous = torch.cat([position, torch.ones_like(position[:, :1])], 1)
    weight = inside
    for _ in range(WEISZFELD_STEPS):
        sums = _sums(homogeneous * weight[:, None], owner, count)
        median = sums[:, :-1] / sums[:, -1:]
        distance = torch.linalg.vector_norm(position - median[owner], dim=1)
        weight = inside / (distance + 0.5)  # half a pixel keeps the one at the median from taking all the weight
    place = torch.arange(len(owner), device=owner.device)
    key = torch.where(inside > 0, (distance * DISTANCE_STEPS).long() << HALF_BITS, 2**62) + place
    least = key.new_zeros(count).scatter_reduce(0, owner, key, "amin", include_self=False)
    return position[least & (2**HALF_BITS - 1)]
