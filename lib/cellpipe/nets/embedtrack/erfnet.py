"""The blocks of ERFNet (Romera et al., 2018), for any number of axes."""

from typing import Any

import torch
from torch import Tensor, nn

Shape = tuple[int, ...]


def layer(kind: str, ndim: int, *arguments: Any, **options: Any) -> Any:
    return getattr(nn, f"{kind}{ndim}d")(*arguments, **options)


def _norm(ndim: int, channels: int) -> Any:
    return layer("BatchNorm", ndim, channels, eps=1e-3, momentum=0.05)


class Down(nn.Module):
    """A strided convolution beside a max-pool."""

    def __init__(self, before: int, after: int, stride: Shape) -> None:
        super().__init__()
        self.convolve = layer("Conv", len(stride), before, after - before, 3, stride, 1)
        self.pool, self.norm = layer("MaxPool", len(stride), stride), _norm(len(stride), after)

    def forward(self, x: Tensor) -> Tensor:
        convolved = self.convolve(x)
        return self.norm(torch.cat([convolved, self.pool(x).to(convolved.dtype)], 1)).relu_()


class Residual(nn.Module):
    """Two rounds of a convolution along each axis, the second dilated. It starts as the identity."""

    def __init__(self, channels: int, dilation: Shape, dropout: float) -> None:
        super().__init__()
        ndim, layers = len(dilation), list[Any]()
        for spread in ((1,) * ndim, dilation):
            for axis in range(ndim):
                kernel, padding = [1] * ndim, [0] * ndim
                kernel[axis], padding[axis] = 3, spread[axis]
                along = [max(1, side) for side in padding]
                layers += [layer("Conv", ndim, channels, channels, kernel, 1, padding, along), nn.ReLU(True)]
            layers.insert(-1, _norm(ndim, channels))
        nn.init.zeros_(layers[-2].weight)
        self.branch = nn.Sequential(*layers[:-1], layer("Dropout", ndim, dropout))

    def forward(self, x: Tensor) -> Tensor:
        return (self.branch(x) + x).relu_()


def encoder(strides: list[Shape], dilations: list[Shape]) -> nn.Sequential:
    plain = (1,) * len(strides[0])
    return nn.Sequential(
        Down(1, 16, strides[0]),
        Down(16, 64, strides[1]),
        *(Residual(64, plain, 0.03) for _ in range(5)),
        Down(64, 128, strides[2]),
        *(Residual(128, dilation, 0.3) for dilation in dilations),
    )


def decoder(before: int, after: int, strides: list[Shape]) -> nn.Sequential:
    ndim, layers = len(strides[0]), []
    for channels, stride in ((64, strides[2]), (16, strides[1])):
        up = layer("ConvTranspose", ndim, before, channels, 3, stride, 1, [step - 1 for step in stride])
        layers += [up, _norm(ndim, channels), nn.ReLU(True), *(Residual(channels, (1,) * ndim, 0) for _ in range(2))]
        before = channels
    return nn.Sequential(*layers, layer("ConvTranspose", ndim, before, after, strides[0], strides[0]))
