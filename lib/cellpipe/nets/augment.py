"""Changes to the training images' intensities, made on the device for a whole batch."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

BLUR, EQUALISE, NOISE = 0.3, 0.3, 0.2  # chances of an image
BINS, TILES, CLIP = 64, 4, 2.0


def augmented(images: Tensor, rng: np.random.Generator) -> Tensor:
    """Crops (frame, example, [z,] y, x), each perhaps blurred, equalised or noisy, and each example in its own gain."""

    def drawn(low: float, high: float, *shape: int) -> Tensor:
        values = rng.uniform(low, high, (*shape, 1, 1, 1)).astype(np.float32)
        return torch.from_numpy(values).to(images.device, non_blocking=True)

    frames, size, *_, height, width = images.shape
    count = frames * size
    crops = images.reshape(frames, size, -1, height, width) * drawn(-0.4, 0.4, size).exp() + drawn(-0.03, 0.03, size)
    crops = crops.flatten(0, 1)
    crops = blurred(crops, torch.where(drawn(0, 1, count) < BLUR, drawn(0.3, 1.2, count), 0.01))
    crops = torch.lerp(crops, equalised(crops), (drawn(0, 1, count) < EQUALISE) * drawn(0, 0.5, count))
    crops = crops + torch.randn_like(crops) * (drawn(0, 1, count) < NOISE) * drawn(0, 0.03, count)
    return crops.reshape(images.shape)


def blurred(crops: Tensor, sigma: Tensor) -> Tensor:
    """Each of the crops (crop, z, y, x) blurred in y and x by its own Gaussian, cut at two pixels."""
    kernel = torch.softmax(-0.5 * (torch.arange(-2, 3, device=crops.device) / sigma) ** 2, dim=-1)
    planes = functional.pad(crops.transpose(0, 1), (2, 2, 2, 2), "replicate")
    for along in (kernel, kernel.transpose(-2, -1)):
        planes = functional.conv2d(planes, along, groups=len(crops))
    return planes.transpose(0, 1)


def equalised(crops: Tensor) -> Tensor:
    """Contrast-limited adaptive histogram equalisation of the range from 0 to 1, with tiles in y and x."""
    count, _, height, width = crops.shape
    level = crops.clamp(0, 1)
    y, x = ((torch.arange(side, device=crops.device) + 0.5) / side for side in (height, width))
    tile = (y * TILES).long()[:, None] * TILES + (x * TILES).long()
    slot = ((level * BINS).long().clamp(max=BINS - 1) * TILES**2 + tile).flatten(1)
    share = crops.new_zeros(count, BINS * TILES**2).scatter_add_(1, slot, crops.new_ones(()).expand(slot.shape))
    share = functional.normalize(share.view(count, 1, BINS, TILES, TILES), p=1, dim=2).clamp(max=CLIP / BINS)
    curve = (share + (1 - share.sum(2, keepdim=True)) / BINS).cumsum(2)
    places = torch.stack(torch.broadcast_tensors(x, y[:, None], level), dim=-1) * 2 - 1
    return functional.grid_sample(curve, places, padding_mode="border", align_corners=False)[:, 0] + crops - level
