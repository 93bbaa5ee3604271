"""The blocks of ERFNet (Romera et al., 2018), for any number of axes.

The attributes' names and the layers' order name the weights in stored models.
"""

from typing import Any

import torch
from torch import Tensor, nn

Shape = tuple[int, ...]

CHANNELS = (16, 64, 128)  # at the encoder's three levels
MIDDLE_BLOCKS = 5  # at its second level
DECODER_BLOCKS = 2  # at each level of a decoder
MIDDLE_DROPOUT = 0.03
DEEP_DROPOUT = 0.3


def layer(kind: str, ndim: int, *arguments: Any, **options: Any) -> Any:
    """torch's layer of a `kind`, such as "Conv", for `ndim` axes."""
    return getattr(nn, f"{kind}{ndim}d")(*arguments, **options)


def _norm(ndim: int, channels: int) -> Any:
    return layer("BatchNorm", ndim, channels, eps=1e-3, momentum=0.05)


class Down(nn.Module):
    """A strided convolution beside a max-pool, from `before` channels to `after`."""

    def __init__(self, before: int, after: int, stride: Shape) -> None:
        super().__init__()
        ndim = len(stride)
        self.convolve = layer("Conv", ndim, before, after - before, kernel_size=3, stride=stride, padding=1)
        self.pool = layer("MaxPool", ndim, stride)
        self.norm = _norm(ndim, after)

    def forward(self, x: Tensor) -> Tensor:
        convolved = self.convolve(x)
        pooled = self.pool(x).to(convolved.dtype)
        return self.norm(torch.cat([convolved, pooled], 1)).relu_()


class Residual(nn.Module):
    """Two rounds of a convolution along each axis, the second dilated. It starts as the identity."""

    def __init__(self, channels: int, dilation: Shape, dropout: float) -> None:
        super().__init__()
        ndim = len(dilation)
        plain = _round(channels, (1,) * ndim)
        dilated = _round(channels, dilation)
        nn.init.zeros_(dilated[-1].weight)
        self.branch = nn.Sequential(*plain, nn.ReLU(inplace=True), *dilated, layer("Dropout", ndim, dropout))

    def forward(self, x: Tensor) -> Tensor:
        return (self.branch(x) + x).relu_()


def _round(channels: int, dilation: Shape) -> list[Any]:
    """A convolution along each axis, with ReLUs between them and a normalisation after the last."""
    ndim = len(dilation)
    layers = []
    for axis, spread in enumerate(dilation):
        is_own = [other == axis for other in range(ndim)]
        along_axis = {
            "kernel_size": [3 if own else 1 for own in is_own],
            "padding": [spread if own else 0 for own in is_own],
            "dilation": [spread if own else 1 for own in is_own],
        }
        layers.append(layer("Conv", ndim, channels, channels, **along_axis))
        layers.append(nn.ReLU(inplace=True) if axis < ndim - 1 else _norm(ndim, channels))
    return layers


def encoder(strides: list[Shape], dilations: list[Shape]) -> nn.Sequential:
    """From an image to its features: a level for each of `strides`, and a deep block for each of `dilations`."""
    shallow, middle, deep = CHANNELS
    undilated = (1,) * len(strides[0])
    return nn.Sequential(
        Down(1, shallow, strides[0]),
        Down(shallow, middle, strides[1]),
        *(Residual(middle, undilated, MIDDLE_DROPOUT) for _ in range(MIDDLE_BLOCKS)),
        Down(middle, deep, strides[2]),
        *(Residual(deep, dilation, DEEP_DROPOUT) for dilation in dilations),
    )


def decoder(features: int, maps: int, strides: list[Shape]) -> nn.Sequential:
    """From `features` channels to `maps` at the size of the image that an encoder with these `strides` was given."""
    shallow, middle, _ = CHANNELS
    ndim = len(strides[0])
    layers = []
    for before, after, stride in ((features, middle, strides[2]), (middle, shallow, strides[1])):
        rest = [step - 1 for step in stride]
        layers.append(layer("ConvTranspose", ndim, before, after, 3, stride, padding=1, output_padding=rest))
        layers.append(_norm(ndim, after))
        layers.append(nn.ReLU(inplace=True))
        layers.extend(Residual(after, (1,) * ndim, dropout=0) for _ in range(DECODER_BLOCKS))
    head = layer("ConvTranspose", ndim, shallow, maps, kernel_size=strides[0], stride=strides[0])
    return nn.Sequential(*layers, head)
