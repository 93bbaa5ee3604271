"""The loss of equations 4.2 to 4.11, for all cells of a batch at once.

Each cell's Lovász hinge is taken over a window around it. All windows lie end to end in one flat list, so that one
sort serves them all and the work does not depend on the number of cells.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from cellpipe.masks.annotated import NEW, UNKNOWN, UNSURE
from cellpipe.model import Sequence

WEIGHTS = {"instance": 1, "variance": 10, "seed": 1, "track": 1}


def windows(labels: np.ndarray, before: np.ndarray, margin: np.ndarray) -> dict[str, Any]:
    """Each cell's box with a `margin`, for a batch's `labels` and `before`. Cells of the later frames come first."""
    masks = Sequence.from_array(labels.reshape(-1, *labels.shape[2:]).clip(0), check=False)
    cells, label = masks.objects, masks.labels
    low, high = np.maximum(cells.box[0] - margin, 0), np.minimum(cells.box[1] + margin, cells.grid.shape)
    size, later = (high - low).prod(axis=1), int(cells.bounds[labels.shape[1]])
    previous = before[label[:later] - 1]
    return {
        "labels": labels,
        "label": label,
        "crop": cells.frame,
        "low": low,
        "sides": high - low,
        "previous": np.where(previous >= 0, np.argsort(label)[previous.clip(0)], np.arange(later)),
        "tracked": (previous != UNKNOWN) | (previous == NEW),
        "listed": (int(size[:later].sum()), int(size.sum())),
    }


def terms(
    maps: Tensor,
    backwards: Tensor,
    scale: tuple[float, ...],
    unit: float,
    *,
    labels: Tensor,
    label: Tensor,
    crop: Tensor,
    low: Tensor,
    sides: Tensor,
    previous: Tensor,
    tracked: Tensor,
    listed: tuple[int, int],
) -> dict[str, Tensor]:
    """The four terms, each summed over the cells and averaged over the crops.

    `maps` are the segmentation maps of all crops, and `backwards` the tracking offsets of the later ones.
    """
    ndim, count, size = len(scale), len(label), sides.prod(1)
    owner = torch.repeat_interleave(size, output_size=listed[1])
    first = size.cumsum(0) - size
    rest, index = torch.arange(listed[1], device=maps.device) - first[owner], list[Tensor]()
    for axis in reversed(range(ndim)):
        side = sides[:, axis][owner]
        index.insert(0, rest % side + low[:, axis][owner])
        rest = rest // side
    pixel = crop[owner]
    for along, extent in zip(index, maps.shape[2:]):
        pixel = pixel * extent + along
    position = torch.stack([along * step for along, step in zip(index, scale)], 1).float()
    there = labels.reshape(-1)[pixel]
    inside, known = (there == label[owner]).float(), there != UNSURE

    def sums(values: Tensor) -> Tensor:
        return values.new_zeros(count, *values.shape[1:]).index_add(0, owner, values)

    area = sums(inside)
    share = inside / area[owner]
    centre = medoids(position, inside, owner, count)
    offset, bandwidth, seediness = _at(maps, pixel).split([ndim, ndim, 1], 1)
    mean = sums(bandwidth * share[:, None])
    precision = (torch.exp(10 * mean) / unit**2).index_select(0, owner)
    miss = position + offset - centre[owner]
    nearness = torch.exp(-(miss**2 * precision).sum(1))

    later = slice(listed[0])
    slip = position[later] + _at(backwards, pixel[later]) - centre[previous][owner[later]]
    following = torch.exp(-(slip**2 * precision[later]).sum(1))
    counts = known[later] & tracked[owner[later]]

    background = (labels == 0).flatten(0, 1).flatten(1)
    idle = (maps[:, 2 * ndim].flatten(1) ** 2 * background).sum(1) / background.sum(1).clamp(min=1)
    summed = {
        "instance": lovasz(nearness, inside, known, owner, first, area),
        "variance": (((bandwidth - mean.detach()[owner]) ** 2).sum(1) * share).sum(),
        "seed": ((seediness[:, 0] - nearness.detach()) ** 2 * share).sum() + idle.sum(),
        "track": lovasz(following, inside[later], counts, owner[later], first, area),
    }
    return {name: value / len(maps) for name, value in summed.items()}


def total(parts: dict[str, Tensor]) -> Tensor:
    return torch.stack([WEIGHTS[name] * value for name, value in parts.items()]).sum()


def _at(maps: Tensor, pixel: Tensor) -> Tensor:
    return maps.movedim(1, -1).reshape(-1, maps.shape[1]).index_select(0, pixel)


def lovasz(nearness: Tensor, inside: Tensor, counts: Tensor, owner: Tensor, first: Tensor, area: Tensor) -> Tensor:
    """The sum of the cells' Lovász hinges (Berman et al., 2018) of the scores ``2 * nearness - 1``."""
    error = 2 * (inside - nearness).abs() * counts
    with torch.no_grad():
        order = torch.argsort((owner << 32) - (error * 2**30).long(), stable=True)
        place = torch.arange(len(owner), device=owner.device)
        hits = inside[order].long()
        found = hits.cumsum(0)
        found = found - (found - hits)[first[owner]]
        union = area[owner] + (place - first[owner] + 1 - found)
        # How much the Jaccard loss rises when this pixel is wrong as well as those before it.
        rise = torch.where(hits > 0, 1 / union, (area[owner] - found) / (union * (union - 1).clamp(min=1)))
    return (error.index_select(0, order) * rise).sum()


@torch.no_grad()
def medoids(position: Tensor, inside: Tensor, owner: Tensor, count: int) -> Tensor:
    """Each cell's pixel nearest to its geometric median, which a few of Weiszfeld's steps find."""
    weight, points = inside, torch.cat([position, torch.ones_like(position[:, :1])], 1)
    for _ in range(3):
        sums = points.new_zeros(count, points.shape[1]).index_add(0, owner, points * weight[:, None])
        distance = torch.linalg.vector_norm(position - (sums[:, :-1] / sums[:, -1:])[owner], dim=1)
        weight = inside / (distance + 0.5)
    key = torch.where(inside > 0, (distance * 1024).long() << 32, 2**62) + torch.arange(len(owner), device=owner.device)
    return position[key.new_zeros(count).scatter_reduce(0, owner, key, "amin", include_self=False) & (2**32 - 1)]
