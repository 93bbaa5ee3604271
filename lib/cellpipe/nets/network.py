"""What the training loop and the predictor ask of a network."""

import math
import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from cellpipe.base.errors import InputError
from cellpipe.model import Lineage, Objects
from cellpipe.nets.spec import Spec
from cellpipe.segment.tiles import rounded_up

BRIGHT_COMPRESSION = 3  # intensities are linear up to about its inverse, and logarithmic above


class Network(nn.Module, ABC):
    """A method's layers, with its targets, its loss and its way from maps to masks.

    Attributes
    ----------
    name
        The method, as its commands are named.
    frames
        How many successive frames one training example has.
    flat
        Whether it takes 3D data slice by slice.
    compiled_methods
        The methods that `compile_layers` compiles. Together they run all layers.
    stride
        An input's sides must be multiples of these.
    maps
        How many maps it gives.
    layer_floats
        The most numbers that its layers hold at once in prediction, for each binned voxel.
    largest_radius
        Of the cells that its maps can describe, in voxel widths.
    vectors, axial
        The y channels of the maps' vectors, and of their unsigned values by axis. The x channel follows.
    """

    name: ClassVar[str]
    frames: ClassVar[int]
    flat: ClassVar[bool] = False
    compiled_methods: ClassVar[tuple[str, ...]]
    stride: tuple[int, ...]
    maps: int
    layer_floats: float
    largest_radius: float = math.inf
    vectors: tuple[int, ...] = ()
    axial: tuple[int, ...] = ()

    def __init__(self, spec: Spec) -> None:
        super().__init__()
        self.spec = spec

    @abstractmethod
    def advance(self, image: Tensor, memory: Tensor | None) -> tuple[Tensor, Tensor | None]:
        """The raw maps of a batch of frames, given what the frames before left in `memory`; and the new memory."""

    @abstractmethod
    def activate(self, raw: Tensor) -> Tensor:
        """Raw maps, which can be averaged over views, as the values that they stand for."""

    @abstractmethod
    def segment(self, maps: np.ndarray, scale: tuple[float, ...]) -> np.ndarray:
        """The label image for one frame's activated maps. Their voxels' sides are `Spec.scale` unless resampled."""

    @abstractmethod
    def targets(self, labels: np.ndarray, before: np.ndarray) -> dict[str, Any]:
        """What `loss` needs to know about a `sampling.Batch`. This runs on a worker."""

    @abstractmethod
    def loss(self, outputs: Any, targets: dict[str, Any]) -> Tensor:
        """The loss of what the network gave for a batch's images."""

    def describe(self, t: int, cells: Objects, maps: np.ndarray, scale: tuple[float, ...]) -> Any:
        """What to keep of frame `t` when its maps are dropped. This runs on a worker."""
        return cells

    def collect(self, described: Iterable[Any], store: Callable[[Iterator[Objects]], Objects]) -> "Collected":
        """A movie's objects, and their lineage if the method gives one, from what `describe` gave for each frame.

        `store` joins movies of one frame.
        """
        return store(iter(described)), None

    def smallest_at(self, scale: tuple[float, ...]) -> int:
        """`Spec.smallest` in voxels with other sides."""
        return max(1, round(self.spec.smallest * math.prod(self.spec.scale) / math.prod(scale)))

    def binned(self, image: Tensor) -> Tensor:
        """The input of the first layer: binned, and with its bright end compressed."""
        if max(self.spec.shrink) > 1:
            pool = functional.avg_pool2d if self.spec.ndim == 2 else functional.avg_pool3d
            image = pool(image, self.spec.shrink)
        return torch.asinh(BRIGHT_COMPRESSION * image).contiguous(memory_format=self.layout)

    def unbinned(self, maps: Tensor) -> Tensor:
        """The last layer's maps at the size of the images."""
        if max(self.spec.shrink) == 1:
            return maps.float()
        size = [side * factor for side, factor in zip(maps.shape[2:], self.spec.shrink)]
        return functional.interpolate(maps.float(), size, mode="bilinear" if self.spec.ndim == 2 else "trilinear")

    @property
    def layout(self) -> torch.memory_format:
        """Channels last, which makes convolutions faster."""
        return torch.channels_last if self.spec.ndim == 2 else torch.channels_last_3d

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def placed(self, device: torch.device) -> "Network":
        """This network, moved to a device."""
        return self.to(device, memory_format=self.layout)  # type: ignore[call-overload]

    def compile_layers(self, backend: str | Callable = "inductor") -> None:
        """Compile each of `compiled_methods` as one graph, for training and for prediction.

        Compiling an `nn.Sequential` would not do. torch then takes its blocks one by one, counts all blocks of a class
        as versions of one function, and gives up after eight.
        """
        compilers = (os.environ.get("CC", "cc"), "gcc", "clang")
        if backend == "inductor" and not any(map(shutil.which, compilers)):
            raise InputError("--compile needs a C compiler, and there is none on the PATH; leave it out")
        for name in self.compiled_methods:
            setattr(self, name, torch.compile(getattr(self, name), dynamic=False, backend=backend))

    def rounded(self, shape: np.ndarray | tuple[int, ...]) -> np.ndarray:
        """The next shape that the network takes."""
        return rounded_up(shape, self.stride)


Collected = tuple[Objects, Lineage | None]
