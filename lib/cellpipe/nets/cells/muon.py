"""Muon (Jordan et al. 2024): momentum whose singular values are evened out before each update.

PyTorch's own works in bfloat16 only, which takes over a second a step on a CPU that has to emulate it.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

MOMENTUM = 0.95
WEIGHT_DECAY = 0.03
POLYNOMIAL = (3.4445, -4.775, 2.0315)  # of x, x³ and x⁵; it takes small singular values towards 1 as fast as it can
ROUNDS = 4  # of that polynomial
ADAM_SIZE = 0.2  # the root mean square of Adam's updates; with it, one learning rate serves both (Liu et al. 2025)


class Muon(torch.optim.Optimizer):
    """For convolution filters, each taken as a matrix with a row for each output channel.

    `precision` is that of the matrix products. Set the learning rate before each step.
    """

    def __init__(self, filters: Iterable[Tensor], precision: torch.dtype) -> None:
        super().__init__(filters, {"lr": 0.0})
        self.precision = precision

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for weights in group["params"]:
            if "momentum" not in self.state[weights]:
                self.state[weights]["momentum"] = torch.zeros_like(weights)
            momentum = self.state[weights]["momentum"].lerp_(weights.grad, 1 - MOMENTUM)
            ahead = weights.grad.lerp(momentum, MOMENTUM).flatten(1)  # Nesterov's
            update = evened_out(ahead.to(self.precision))
            weights.mul_(1 - group["lr"] * WEIGHT_DECAY)
            weights.sub_(update.reshape(weights.shape), alpha=group["lr"] * ADAM_SIZE * max(update.shape) ** 0.5)


def evened_out(matrix: Tensor) -> Tensor:
    """A matrix with the same singular vectors, and singular values near 1 (the Newton-Schulz iteration).

    >>> evened_out(torch.diag(torch.tensor([10.0, 1.0]))).diag().round()
    tensor([1., 1.])
    """
    linear, cubic, quintic = POLYNOMIAL
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(ROUNDS):
        square = matrix @ matrix.T
        higher_terms = torch.addmm(square, square, square, beta=cubic, alpha=quintic)
        matrix = torch.addmm(matrix, higher_terms, matrix, beta=linear)
    return matrix
