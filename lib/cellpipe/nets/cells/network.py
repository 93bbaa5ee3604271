"""The layers of the network behind `segment-cells`."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from cellpipe.segment.cells.maps import INPUTS, MAPS

WIDTHS = (32, 64, 128, 160)  # channels at a half, a quarter, an eighth and a sixteenth of the image's resolution
BLOCKS = (1, 1, 1, 2)  # on the way down; the coarsest level is cheap, and gives the view over a whole cell
PATCH = 2  # pixels along each side that the first layer takes as one, which quarters the work


class Residual(nn.Module):
    """Two convolutions that add to their input. The second starts at zero, so no normalisation layer is needed."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = nn.Conv2d(width, width, 3, padding=1)
        self.second = nn.Conv2d(width, width, 3, padding=1)
        nn.init.kaiming_normal_(self.first.weight)
        nn.init.zeros_(self.second.weight)

    def forward(self, features: Tensor) -> Tensor:
        change = self.second(self.first(features).relu_())
        return change.add_(features).relu_()


class CellNet(nn.Module):
    """A residual U-Net from the channels of `INPUTS` to the raw `MAPS`, both as (image, channel, y, x)."""

    def __init__(self) -> None:
        super().__init__()
        steps = list(pairwise(WIDTHS))
        self.stem = nn.Conv2d(len(INPUTS), WIDTHS[0], 3 * PATCH, stride=PATCH, padding=PATCH)
        self.encoders = nn.ModuleList(
            nn.Sequential(*(Residual(width) for _ in range(blocks))) for width, blocks in zip(WIDTHS, BLOCKS)
        )
        self.downs = nn.ModuleList(nn.Conv2d(fine, coarse, 2, stride=2) for fine, coarse in steps)
        self.ups = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in steps)
        self.decoders = nn.ModuleList(Residual(fine) for fine, _ in steps)
        self.head = nn.Conv2d(WIDTHS[0], len(MAPS) * PATCH**2, 3, padding=1)
        for layer in (self.stem, *self.downs):
            nn.init.kaiming_normal_(layer.weight, nonlinearity="linear")
        nn.init.zeros_(self.head.weight)

    def forward(self, images: Tensor) -> Tensor:
        levels = [self.encoders[0](self.stem(images))]
        for down, encoder in zip(self.downs, self.encoders[1:]):
            levels.append(encoder(down(levels[-1])))
        features = levels.pop()
        for up, decoder in zip(self.ups[::-1], self.decoders[::-1]):
            enlarged = functional.interpolate(up(features), scale_factor=2.0)
            features = decoder(enlarged + levels.pop())
        return torch.pixel_shuffle(self.head(features), PATCH)
