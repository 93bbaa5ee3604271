"""What the training loop and the predictor ask of a network."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from cellpipe.nets.spec import Spec


class Network(nn.Module, ABC):
    """A method's layers, with its targets, its loss and its way from maps to masks.

    Attributes
    ----------
    name : the method, as its commands are named.
    frames : how many successive frames one training example has.
    flat : whether it takes 3D data slice by slice.
    stride : an input's sides must be multiples of these.
    vectors, axial : the y channels of the maps' vectors, and of their unsigned values by axis. The x channel follows.
    """

    name: ClassVar[str]
    frames: ClassVar[int]
    flat: ClassVar[bool] = False
    stride: tuple[int, ...]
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
    def segment(self, maps: np.ndarray) -> np.ndarray:
        """The label image for one frame's activated maps."""

    @abstractmethod
    def targets(self, labels: np.ndarray, before: np.ndarray) -> dict[str, Any]:
        """What `loss` needs to know about a `sampling.Batch`. This runs on a worker."""

    @abstractmethod
    def loss(self, outputs: Any, targets: dict[str, Any]) -> Tensor:
        """The loss of what the network gave for a batch's images."""

    def binned(self, image: Tensor) -> Tensor:
        """The input of the first layer: binned, and with its bright end compressed."""
        if max(self.spec.shrink) > 1:
            image = (functional.avg_pool2d if self.spec.ndim == 2 else functional.avg_pool3d)(image, self.spec.shrink)
        return torch.asinh(3 * image).contiguous(memory_format=self.layout)

    def unbinned(self, maps: Tensor) -> Tensor:
        if max(self.spec.shrink) == 1:
            return maps.float()
        size = [side * factor for side, factor in zip(maps.shape[2:], self.spec.shrink)]
        return functional.interpolate(maps.float(), size, mode="bilinear" if self.spec.ndim == 2 else "trilinear")

    @property
    def layout(self) -> torch.memory_format:
        return torch.channels_last if self.spec.ndim == 2 else torch.channels_last_3d

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def placed(self, device: torch.device) -> "Network":
        return self.to(device, memory_format=self.layout)  # type: ignore[call-overload]

    def compile_layers(self) -> None:
        """Compile each part on its own, so that training and prediction both gain."""
        for part in self.children():
            part.compile(dynamic=False)

    def rounded(self, shape: np.ndarray | tuple[int, ...]) -> np.ndarray:
        """The next shape that the network takes."""
        return np.ceil(np.array(shape) / self.stride).astype(int) * self.stride
