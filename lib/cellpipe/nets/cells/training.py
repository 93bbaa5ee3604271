"""The training loop. It touches no file: the caller stores `Training.state` and the network."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from cellpipe.base.parallel import ordered_map
from cellpipe.nets.cells.examples import Example, Source, example
from cellpipe.nets.cells.network import CellNet
from cellpipe.synthetic.images import Dice

WARM_UP = 100  # steps
COOL_DOWN = 0.6  # the share of the steps over which the rate falls to nothing
WEIGHT_DECAY = 0.03
BORDER_WEIGHT, HEIGHT_WEIGHT, SIZE_WEIGHT = 3.0, 6.0, 0.15  # in the loss, beside the foreground's 1


@dataclass(frozen=True)
class Plan:
    """`batch` is the number of crops in a step, and `rate` the learning rate before it cools down."""

    steps: int
    batch: int = 8
    rate: float = 1.2e-3
    seed: int = 0

    @property
    def mean_span(self) -> float:
        """About how many of the last steps' weights are averaged."""
        return max(self.steps / 60, 1)

    def rate_at(self, step: int) -> float:
        return self.rate * min((step + 1) / WARM_UP, 1, (1 - step / self.steps) / COOL_DOWN)


def losses(maps: Tensor, wanted: Example) -> dict[str, Tensor]:
    """The weighted parts of the loss, for raw maps and a batch of examples as tensors."""
    foreground, height, border, size = maps.float().unbind(1)
    weight: Any = wanted.weight
    targets: Any = wanted
    cross_entropy = functional.binary_cross_entropy_with_logits
    size_error = (size - targets.size).abs() * targets.size_weight
    return {
        "foreground": cross_entropy(foreground, targets.foreground, weight),
        "border": BORDER_WEIGHT * cross_entropy(border, targets.border, weight),
        "height": HEIGHT_WEIGHT * ((height - targets.height).square() * weight).mean(),
        "size": SIZE_WEIGHT * size_error.sum() / targets.size_weight.sum().clamp(min=1),
    }


def _has_bfloat16(device: torch.device) -> bool:
    """In hardware, where it makes a step three times as fast. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return torch.cpu._is_avx512_bf16_supported()


class Training:
    """A network on its way through a `Plan`. Each step's crops follow from the seed and the step's number.

    `sources` gives each source of crops its share. The inner filters learn by Muon (Jordan et al. 2024), which
    evens out the singular values of each update, and the other weights by Adam.
    """

    def __init__(
        self, network: CellNet, sources: dict[Source, float], plan: Plan, device: torch.device, workers: int = 1
    ) -> None:
        self.network = network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.sources = sources
        self.plan = plan
        self.device = device
        self.workers = workers
        self.step = 0
        # Single steps scatter around the best weights, so the model is a running mean of them.
        self.mean = AveragedModel(self.network, multi_avg_fn=get_ema_multi_avg_fn(1 - 1 / plan.mean_span))
        outer = {*network.stem.parameters(), *network.head.parameters()}
        self.filters = [each for each in network.parameters() if each.ndim > 1 and each not in outer]
        self.matrices = [_as_matrix(each.data) for each in self.filters]
        others = [each for each in network.parameters() if each.ndim == 1 or each in outer]
        self.optimisers = (
            torch.optim.Muon(self.matrices, weight_decay=WEIGHT_DECAY, ns_steps=4, adjust_lr_fn="match_rms_adamw"),
            torch.optim.Adam(others, betas=(0.9, 0.99), fused=True),
        )

    @property
    def state(self) -> dict[str, Any]:
        """All that it takes to go on."""
        optimisers = [optimiser.state_dict() for optimiser in self.optimisers]
        weights = {"weights": self.network.state_dict(), "mean": self.mean.state_dict()}
        return {"step": self.step, "optimisers": optimisers, **weights}

    def restore(self, state: dict[str, Any]) -> None:
        self.step = state["step"]
        self.network.load_state_dict(state["weights"])
        self.mean.load_state_dict(state["mean"])
        for optimiser, stored in zip(self.optimisers, state["optimisers"]):
            optimiser.load_state_dict(stored)

    def run(self) -> Iterator[dict[str, float]]:
        """Train, and give each step's losses."""
        for batch in ordered_map(self._batch, range(self.step, self.plan.steps), self.workers):
            parts = self._learn(Example(*(torch.from_numpy(array).to(self.device) for array in batch)))  # type: ignore[arg-type]
            self.step += 1
            yield {name: loss.item() for name, loss in parts.items()}

    def _batch(self, step: int) -> list[np.ndarray]:
        dice = Dice(self.plan.seed, step, 0)
        examples = [example(dice, dice.pick(self.sources)(dice, step)) for _ in range(self.plan.batch)]
        return [np.stack(images) for images in zip(*examples)]

    def _learn(self, batch: Any) -> dict[str, Tensor]:
        with torch.autocast(self.device.type, torch.bfloat16, enabled=_has_bfloat16(self.device)):
            maps = self.network(batch.channels.contiguous(memory_format=torch.channels_last))
        parts = losses(maps, batch)
        self.network.zero_grad()
        torch.stack(list(parts.values())).sum().backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0, error_if_nonfinite=True)
        for matrix, weights in zip(self.matrices, self.filters):
            assert weights.grad is not None
            matrix.grad = _as_matrix(weights.grad)
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = self.plan.rate_at(self.step)
            optimiser.step()
        self.mean.update_parameters(self.network)
        return parts


def _as_matrix(filters: Tensor) -> Tensor:
    """A view of channels-last filters with a row for each."""
    return filters.permute(0, 2, 3, 1).view(len(filters), -1)
