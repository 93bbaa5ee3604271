"""The branched ERFNet: one encoder, and decoders for offsets and bandwidths, for seediness, and for tracking."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from cellpipe.nets.embedtrack import erfnet, loss
from cellpipe.nets.embedtrack.cluster import cluster
from cellpipe.nets.network import Network
from cellpipe.nets.spec import Spec

UNIT = 30  # cell radii. The original measures in crops, which ties the bandwidths' range to the crop's size.


class EmbedTrack(Network):
    """Its maps are, with one channel for each axis but for the seediness:

    - the offset from a pixel to its cell's centre, in voxel widths;
    - the bandwidth s, between 0 and 1. The kernel is exp(-sum(distance² * `precision`));
    - the seediness;
    - the offset to the cell's centre in the frame before.
    """

    name, frames = "embedtrack", 2

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        ndim, voxel, strides = spec.ndim, np.multiply(spec.scale, spec.shrink), []
        for _ in range(3):  # deep voxels are not halved until the other axes have caught up
            strides.append(
                tuple(1 + int(side < 1.5 * voxel[-1] or axis >= ndim - 2) for axis, side in enumerate(voxel))
            )
            voxel = voxel * strides[-1]
        # A dilation that a training crop does not span would meet real features first at prediction.
        widest = 16 if spec.crop / voxel[-1] >= 32 else spec.crop / voxel[-1] / 4
        dilations = [tuple(max(1, int(min(d, widest) * voxel[-1] / side)) for side in voxel) for d in (2, 4, 8, 16) * 2]
        self.stride = tuple((np.prod(strides, axis=0) * spec.shrink).tolist())
        self.vectors, self.axial = (ndim - 2, 3 * ndim - 1), (2 * ndim - 2,)
        self.encoder = erfnet.encoder(strides, dilations)
        self.embedder, self.seeder = erfnet.decoder(128, 2 * ndim, strides), erfnet.decoder(128, 1, strides)
        self.tracker = erfnet.decoder(256, ndim, strides)
        heads: list[Any] = [self.embedder[-1], self.tracker[-1]]
        for head in heads:
            nn.init.zeros_(head.weight)
            nn.init.zeros_(head.bias)
        nn.init.ones_(heads[0].bias[ndim:])

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """For pairs (frame, example, ...), all crops' raw segmentation maps and the later ones' tracking maps."""
        features = self.encoder(self.binned(images.flatten(0, 1)[:, None]))
        return self._segmentation(features), self._tracking(*features.chunk(2))

    def advance(self, image: Tensor, memory: Tensor | None) -> tuple[Tensor, Tensor]:
        features = self.encoder(self.binned(image))
        tracking = self._tracking(features, features if memory is None else memory)
        return torch.cat([self._segmentation(features), tracking], 1), features

    def _segmentation(self, features: Tensor) -> Tensor:
        return self.unbinned(torch.cat([self.embedder(features), self.seeder(features)], 1))

    def _tracking(self, now: Tensor, before: Tensor) -> Tensor:
        return self.unbinned(self.tracker(torch.cat([now, before], 1)))

    def activate(self, raw: Tensor) -> Tensor:
        ndim, reach = self.spec.ndim, 2 * self.spec.extent
        offset, shares, tracking = raw.tensor_split([ndim, 2 * ndim + 1], dim=1)
        return torch.cat([reach * offset.tanh(), shares.sigmoid(), self._backwards(tracking)], 1)

    def _backwards(self, raw: Tensor) -> Tensor:
        return 2 * (self.spec.extent + self.spec.step) * raw.tanh()

    @property
    def unit(self) -> float:
        return UNIT * self.spec.radius

    def segment(self, maps: np.ndarray) -> np.ndarray:
        ndim = self.spec.ndim
        return cluster(
            maps[:ndim], maps[ndim : 2 * ndim], maps[2 * ndim], self.spec.scale, self.unit, self.spec.smallest
        )

    def targets(self, labels: np.ndarray, before: np.ndarray) -> dict[str, Any]:
        return loss.windows(labels, before, np.ceil(self.spec.radius / np.array(self.spec.scale)).astype(int))

    def loss(self, outputs: Any, targets: dict[str, Any]) -> Tensor:
        maps, backwards = self.activate(outputs[0]), self._backwards(outputs[1])
        return loss.total(loss.terms(maps, backwards, self.spec.scale, self.unit, **targets))
