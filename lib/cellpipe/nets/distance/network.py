"""A U-Net with one encoder and two decoders."""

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

LEVELS, WIDTH = 5, 16
OUTLINE_WEIGHT = 0.05  # of the foreground's cross-entropy, beside the distances' losses


def _convolution(before: int, after: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(before, after, 3, stride, 1), nn.ReLU(True), nn.BatchNorm2d(after))


def _block(before: int, after: int) -> nn.Sequential:
    return nn.Sequential(_convolution(before, after), _convolution(after, after))


class _Encoder(nn.Module):
    def __init__(self, widths: list[int]) -> None:
        super().__init__()
        deeper = (nn.Sequential(_convolution(a, a, 2), _block(a, b)) for a, b in pairwise(widths))
        self.levels = nn.ModuleList([_block(1, widths[0]), *deeper])

    def forward(self, x: Tensor) -> list[Tensor]:
        return [x := level(x) for level in self.levels]


class _Decoder(nn.Module):
    def __init__(self, widths: list[int], maps: int) -> None:
        super().__init__()
        steps = list(pairwise(widths[::-1]))
        self.ups = nn.ModuleList(nn.Sequential(nn.ConvTranspose2d(a, b, 2, 2), nn.BatchNorm2d(b)) for a, b in steps)
        self.blocks = nn.ModuleList(_block(a, b) for a, b in steps)
        self.head = nn.Conv2d(widths[0], maps, 1)
        nn.init.zeros_(self.head.weight)

    def forward(self, features: list[Tensor]) -> Tensor:
        x = features[-1]
        for up, block, skip in zip(self.ups, self.blocks, features[-2::-1]):
            x = block(torch.cat([up(x), skip], 1))
        return self.head(x)


class DistanceNet(Network):
    """Its maps are the chance of foreground, the cell distance and the neighbour distance, slice by slice."""

    name, frames, flat = "distance", 1, True

    def __init__(self, spec: Spec) -> None:
        super().__init__(replace(spec, width=spec.width or WIDTH))
        widths = [self.spec.width << level for level in range(LEVELS)]
        self.stride = tuple(factor << LEVELS - 1 for factor in spec.shrink)
        self.encoder, self.cells, self.neighbours = _Encoder(widths), _Decoder(widths, 2), _Decoder(widths, 1)

    def forward(self, images: Tensor) -> Tensor:
        return self.advance(images[0, :, None], None)[0]

    def advance(self, image: Tensor, memory: Tensor | None) -> tuple[Tensor, None]:
        features = self.encoder(self.binned(image))
        return self.unbinned(torch.cat([self.cells(features), self.neighbours(features)], 1)), None

    def activate(self, raw: Tensor) -> Tensor:
        return torch.cat([raw[:, :1].sigmoid(), raw[:, 1:].clamp(0, 1)], 1)

    def segment(self, maps: np.ndarray) -> np.ndarray:
        return masks_of(maps[0], maps[1], maps[2], self.spec.smallest)

    def targets(self, labels: np.ndarray, before: np.ndarray) -> dict[str, Any]:
        return {"distances": distance_maps(labels[0].clip(0), self.spec.scale), "labels": labels[0]}

    def loss(self, outputs: Any, targets: dict[str, Any]) -> Tensor:
        known, inside = targets["labels"] != UNSURE, (targets["labels"] > 0).float()
        distances = functional.smooth_l1_loss(outputs[:, 1:], targets["distances"], reduction="none").sum(1)
        outline = functional.binary_cross_entropy_with_logits(outputs[:, 0], inside, reduction="none")
        return ((distances + OUTLINE_WEIGHT * outline) * known).sum() / known.sum().clamp(min=1)
