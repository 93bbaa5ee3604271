"""Changes to the training images' intensities, made on the device for a whole batch.

Intensities are normalised, so that most lie between 0 and 1.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

LOG_GAIN = 0.4  # the most that an example's brightness changes, as a logarithm
OFFSET = 0.03  # the most that is added to it or taken from it
BLUR_CHANCE = 0.3
BLUR_SIGMAS = (0.3, 1.2)  # pixels
NO_BLUR = 0.01  # pixels: a sigma that changes nothing, so that one convolution serves the whole batch
BLUR_REACH = 2  # pixels at which the Gaussian is cut
EQUALISE_CHANCE = 0.3
MOST_EQUALISED = 0.5  # the equalised image's largest share in a blend with the plain one
NOISE_CHANCE = 0.2
MOST_NOISE = 0.03  # its standard deviation
BINS = 64  # of the histograms that are equalised
TILES = 4  # along y and along x, each with its own histogram
CLIP = 2.0  # a bin counts as at most this many times the mean, which limits the gain in contrast


def augmented(images: Tensor, rng: np.random.Generator) -> Tensor:
    """Crops (frame, example, [z,] y, x), each perhaps blurred, equalised or noisy, and each example in its own gain."""

    def uniform(low: float, high: float, count: int) -> Tensor:
        values = rng.uniform(low, high, (count, 1, 1, 1)).astype(np.float32)
        return torch.from_numpy(values).to(images.device, non_blocking=True)

    frames, examples, *_, height, width = images.shape
    gain = uniform(-LOG_GAIN, LOG_GAIN, examples).exp()
    offset = uniform(-OFFSET, OFFSET, examples)
    crops = (images.reshape(frames, examples, -1, height, width) * gain + offset).flatten(0, 1)
    count = len(crops)

    is_blurred = uniform(0, 1, count) < BLUR_CHANCE
    crops = blurred(crops, torch.where(is_blurred, uniform(*BLUR_SIGMAS, count), NO_BLUR))

    is_equalised = uniform(0, 1, count) < EQUALISE_CHANCE
    crops = torch.lerp(crops, equalised(crops), is_equalised * uniform(0, MOST_EQUALISED, count))

    is_noisy = uniform(0, 1, count) < NOISE_CHANCE
    crops = crops + torch.randn_like(crops) * is_noisy * uniform(0, MOST_NOISE, count)
    return crops.reshape(images.shape)


def blurred(crops: Tensor, sigma: Tensor) -> Tensor:
    """Each of the crops (crop, z, y, x) blurred in y and x by its own `sigma` (crop, 1, 1, 1), in pixels."""
    steps = torch.arange(-BLUR_REACH, BLUR_REACH + 1, device=crops.device)
    kernel = torch.softmax(-0.5 * (steps / sigma) ** 2, dim=-1)
    planes = functional.pad(crops.transpose(0, 1), (BLUR_REACH,) * 4, "replicate")
    for along_axis in (kernel, kernel.transpose(-2, -1)):
        planes = functional.conv2d(planes, along_axis, groups=len(crops))
    return planes.transpose(0, 1)


def equalised(crops: Tensor) -> Tensor:
    """Contrast-limited adaptive histogram equalisation of the range from 0 to 1, for crops (crop, z, y, x)."""
    count, _, height, width = crops.shape
    level = crops.clamp(0, 1)
    y = (torch.arange(height, device=crops.device) + 0.5) / height
    x = (torch.arange(width, device=crops.device) + 0.5) / width

    tile = (y * TILES).long()[:, None] * TILES + (x * TILES).long()
    level_bin = (level * BINS).long().clamp(max=BINS - 1)
    slot = (level_bin * TILES**2 + tile).flatten(1)
    histograms = crops.new_zeros(count, BINS * TILES**2).scatter_add_(1, slot, crops.new_ones(()).expand(slot.shape))
    share = functional.normalize(histograms.view(count, 1, BINS, TILES, TILES), p=1, dim=2).clamp(max=CLIP / BINS)
    clipped_off = 1 - share.sum(2, keepdim=True)
    curves = (share + clipped_off / BINS).cumsum(2)

    # One interpolation serves between the bins and between the tiles.
    places = torch.stack(torch.broadcast_tensors(x, y[:, None], level), dim=-1) * 2 - 1
    mapped = functional.grid_sample(curves, places, padding_mode="border", align_corners=False)[:, 0]
    return mapped + crops - level
