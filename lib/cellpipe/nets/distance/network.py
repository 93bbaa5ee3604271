"""A U-Net with one encoder and two decoders. The attributes' names and the layers' order name the stored weights."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from cellpipe.masks.annotated import UNSURE
from cellpipe.nets.distance.targets import distance_maps
from cellpipe.nets.network import Network
from cellpipe.nets.spec import Spec
from cellpipe.segment.seeds import masks_of

LEVELS = 5  # each has half the side and twice the channels of the one above
WIDTH = 16  # channels of the first level, by default
OUTLINE_WEIGHT = 0.05  # of the foreground's cross-entropy, beside the distances' losses
TOP_LEVEL_COPIES = 8  # the memory at the decoders' last block, in features of the first level


def _convolution(before: int, after: int, stride: int = 1) -> nn.Sequential:
    convolve = nn.Conv2d(before, after, kernel_size=3, stride=stride, padding=1)
    return nn.Sequential(convolve, nn.ReLU(inplace=True), nn.BatchNorm2d(after))


def _block(before: int, after: int) -> nn.Sequential:
    return nn.Sequential(_convolution(before, after), _convolution(after, after))


class _Encoder(nn.Module):
    def __init__(self, widths: list[int]) -> None:
        super().__init__()
        self.levels = nn.ModuleList([_block(1, widths[0])])
        for above, below in pairwise(widths):
            self.levels.append(nn.Sequential(_convolution(above, above, stride=2), _block(above, below)))

    def forward(self, x: Tensor) -> list[Tensor]:
        features = []
        for level in self.levels:
            x = level(x)
            features.append(x)
        return features


class _Decoder(nn.Module):
    def __init__(self, widths: list[int], maps: int) -> None:
        super().__init__()
        steps = list(pairwise(reversed(widths)))
        self.ups = nn.ModuleList(
            nn.Sequential(nn.ConvTranspose2d(below, above, kernel_size=2, stride=2), nn.BatchNorm2d(above))
            for below, above in steps
        )
        self.blocks = nn.ModuleList(_block(below, above) for below, above in steps)
        self.head = nn.Conv2d(widths[0], maps, kernel_size=1)
        nn.init.zeros_(self.head.weight)

    def forward(self, features: list[Tensor]) -> Tensor:
        *skips, x = features
        for up, block, skip in zip(self.ups, self.blocks, reversed(skips)):
            x = block(torch.cat([up(x), skip], 1))
        return self.head(x)


class DistanceNet(Network):
    """Its maps are the chance of foreground, the cell distance and the neighbour distance, slice by slice."""

    name = "distance"
    frames = 1
    flat = True
    compiled_methods = ("advance",)
    maps = 3

    def __init__(self, spec: Spec) -> None:
        super().__init__(replace(spec, width=spec.width or WIDTH))
        widths = [self.spec.width * 2**level for level in range(LEVELS)]
        self.stride = tuple(factor * 2 ** (LEVELS - 1) for factor in spec.shrink)
        self.layer_floats = TOP_LEVEL_COPIES * self.spec.width
        self.encoder = _Encoder(widths)
        self.cells = _Decoder(widths, maps=2)
        self.neighbours = _Decoder(widths, maps=1)

    def forward(self, images: Tensor) -> Tensor:
        """The raw maps of crops (1, example, y, x)."""
        raw, _ = self.advance(images[0, :, None], None)
        return raw

    def advance(self, image: Tensor, memory: Tensor | None) -> tuple[Tensor, None]:
        features = self.encoder(self.binned(image))
        return self.unbinned(torch.cat([self.cells(features), self.neighbours(features)], 1)), None

    def activate(self, raw: Tensor) -> Tensor:
        foreground, distances = raw.split([1, 2], dim=1)
        return torch.cat([foreground.sigmoid(), distances.clamp(0, 1)], 1)

    def segment(self, maps: np.ndarray, scale: tuple[float, ...]) -> np.ndarray:
        foreground, cell, neighbour = maps
        return masks_of(foreground, cell, neighbour, self.smallest_at(scale))

    def targets(self, labels: np.ndarray, before: np.ndarray) -> dict[str, Any]:
        return {"distances": distance_maps(labels[0].clip(0), self.spec.scale), "labels": labels[0]}

    def loss(self, outputs: Any, targets: dict[str, Any]) -> Tensor:
        known = targets["labels"] != UNSURE
        inside = (targets["labels"] > 0).float()
        distances = functional.smooth_l1_loss(outputs[:, 1:], targets["distances"], reduction="none").sum(1)
        outline = functional.binary_cross_entropy_with_logits(outputs[:, 0], inside, reduction="none")
        return ((distances + OUTLINE_WEIGHT * outline) * known).sum() / known.sum().clamp(min=1)
