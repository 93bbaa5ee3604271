"""The branched ERFNet: one encoder, and decoders for offsets and bandwidths, for seediness, and for tracking."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from cellpipe.model import Objects
from cellpipe.nets.embedtrack import erfnet, linking, loss
from cellpipe.nets.embedtrack.cluster import cluster
from cellpipe.nets.network import Collected, Network
from cellpipe.nets.spec import Spec

UNIT = 30  # cell radii. The original measures in crops, which ties the bandwidths' range to the crop's size.
HEADROOM = 2  # offsets can be this many times the longest needed, so that their tanh stays far from saturation
DEEP_VOXEL = 1.5  # widths; z is not halved while voxels are this deep, until y and x have caught up
DILATIONS = (2, 4, 8, 16, 2, 4, 8, 16)  # of the encoder's deepest blocks, as in ERFNet
BLOCK_COPIES = 5  # of a level's features that are held at once, at most


class EmbedTrack(Network):
    """Its maps are, with one channel for each axis but for the seediness:

    - the offset from a pixel to its cell's centre, in voxel widths;
    - the bandwidth s, between 0 and 1. The kernel is exp(-sum(distance² * exp(10 s) / `unit`²));
    - the seediness;
    - the offset to the cell's centre in the frame before.
    """

    name = "embedtrack"
    frames = 2
    compiled_methods = ("_features", "_segmentation", "_tracking")

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        ndim = spec.ndim
        self.offsets = slice(0, ndim)
        self.bandwidths = slice(ndim, 2 * ndim)
        self.seediness = 2 * ndim
        self.tracking_offsets = slice(2 * ndim + 1, 3 * ndim + 1)
        self.maps = self.tracking_offsets.stop
        self.vectors = (self.offsets.stop - 2, self.tracking_offsets.stop - 2)
        self.axial = (self.bandwidths.stop - 2,)
        self.largest_radius = HEADROOM * spec.extent

        strides = _strides(spec)
        self.stride = tuple((np.prod(strides, axis=0) * spec.shrink).tolist())
        voxels_in_one = np.cumprod([math.prod(stride) for stride in strides])
        self.layer_floats = BLOCK_COPIES * float((erfnet.CHANNELS / voxels_in_one).sum())

        features = erfnet.CHANNELS[-1]
        self.encoder = erfnet.encoder(strides, _dilations(spec, self.stride))
        self.embedder = erfnet.decoder(features, 2 * ndim, strides)
        self.seeder = erfnet.decoder(features, 1, strides)
        self.tracker = erfnet.decoder(2 * features, ndim, strides)
        # At first each pixel points at itself, and all kernels are narrow.
        embedding_head: Any = self.embedder[-1]
        tracking_head: Any = self.tracker[-1]
        for head in (embedding_head, tracking_head):
            nn.init.zeros_(head.weight)
            nn.init.zeros_(head.bias)
        nn.init.ones_(embedding_head.bias[self.bandwidths])

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """For pairs (frame, example, ...), all crops' raw segmentation maps and the later ones' tracking maps."""
        features = self._features(images.flatten(0, 1)[:, None])
        segmentation = self._segmentation(features)
        later, earlier = features.chunk(2)
        return segmentation, self._tracking(torch.cat([later, earlier], 1))

    def advance(self, image: Tensor, memory: Tensor | None) -> tuple[Tensor, Tensor]:
        features = self._features(image)
        earlier = features if memory is None else memory
        tracking = self._tracking(torch.cat([features, earlier], 1))
        return torch.cat([self._segmentation(features), tracking], 1), features

    def _features(self, image: Tensor) -> Tensor:
        return self.encoder(self.binned(image))

    def _segmentation(self, features: Tensor) -> Tensor:
        return self.unbinned(torch.cat([self.embedder(features), self.seeder(features)], 1))

    def _tracking(self, both_frames: Tensor) -> Tensor:
        return self.unbinned(self.tracker(both_frames))

    def activate(self, raw: Tensor) -> Tensor:
        offsets, shares, tracking = raw.tensor_split([self.offsets.stop, self.tracking_offsets.start], dim=1)
        return torch.cat([self.largest_radius * offsets.tanh(), shares.sigmoid(), self._backwards(tracking)], 1)

    def _backwards(self, raw: Tensor) -> Tensor:
        return HEADROOM * (self.spec.extent + self.spec.step) * raw.tanh()

    @property
    def unit(self) -> float:
        """The length, in voxel widths, that the kernels measure in."""
        return UNIT * self.spec.radius

    def segment(self, maps: np.ndarray, scale: tuple[float, ...]) -> np.ndarray:
        smallest = self.smallest_at(scale)
        return cluster(maps[self.offsets], maps[self.bandwidths], maps[self.seediness], scale, self.unit, smallest)

    def describe(self, t: int, cells: Objects, maps: np.ndarray, scale: tuple[float, ...]) -> linking.Votes:
        return linking.votes_of(t, cells, maps[self.offsets], maps[self.tracking_offsets], scale)

    def collect(self, described: Iterable[Any], store: Callable[[Iterator[Objects]], Objects]) -> Collected:
        objects = store(linking.with_claims(described))
        return objects, linking.lineage_of(objects.columns.pop(linking.CLAIM), objects)

    def targets(self, labels: np.ndarray, before: np.ndarray) -> dict[str, Any]:
        margin = np.ceil(self.spec.radius / np.array(self.spec.scale)).astype(int)
        return loss.windows(labels, before, margin)

    def loss(self, outputs: Any, targets: dict[str, Any]) -> Tensor:
        segmentation, tracking = outputs
        terms = loss.terms(self.activate(segmentation), self._backwards(tracking), self.spec.scale, self.unit, targets)
        return loss.total(terms)


def _strides(spec: Spec) -> list[erfnet.Shape]:
    """The factors by which each of the encoder's levels shrinks the axes."""
    voxel = np.multiply(spec.scale, spec.shrink)
    strides = []
    for _ in erfnet.CHANNELS:
        stride = np.where(voxel < DEEP_VOXEL * voxel[-1], 2, 1)
        stride[-2:] = 2
        strides.append(tuple(stride.tolist()))
        voxel = voxel * stride
    return strides


def _dilations(spec: Spec, stride: tuple[int, ...]) -> list[erfnet.Shape]:
    """Each deep block's dilation along each axis, for features that lie `stride` voxels apart."""
    voxel = np.multiply(spec.scale, stride)
    crop = spec.crop / voxel[-1]
    # A dilation that a training crop does not span would meet real features first at prediction.
    widest = max(DILATIONS) if crop >= 2 * max(DILATIONS) else crop / 4
    lengths = [min(dilation, widest) * voxel[-1] for dilation in DILATIONS]
    return [tuple(max(1, int(length / side)) for side in voxel) for length in lengths]
