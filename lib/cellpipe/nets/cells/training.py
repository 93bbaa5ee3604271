"""The training loop. It touches no file: the caller stores `Training.state` and the network."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from torch.utils.data import DataLoader

from cellpipe.base.parallel import ordered_map
from cellpipe.nets.cells.examples import TARGETS, Source, example
from cellpipe.nets.cells.muon import Muon
from cellpipe.nets.cells.network import CellNet
from cellpipe.nets.device import BFLOAT16_CAPABILITY
from cellpipe.segment.cells.maps import INPUTS
from cellpipe.synthetic.images import Dice

WARM_UP = 100  # steps
COOL_DOWN = 0.6  # the share of the steps over which the rate falls to nothing
POOL_STEPS = 400  # whose crops are kept, where they serve more than once
BORDER_WEIGHT, HEIGHT_WEIGHT, SIZE_WEIGHT = 3.0, 6.0, 0.15  # in the loss, beside the foreground's 1


@dataclass(frozen=True)
class Plan:
    """How long a training is, and how large its steps are.

    Attributes
    ----------
    batch : the number of crops in a step, and `side` their width in pixels.
    reuse : how often a scene is photographed, and how often each photograph is then learnt from. A GPU learns faster
        than the CPUs draw. With more than 1, a resumed training gives similar weights and not the same ones.
    rate : the learning rate before it cools down.
    """

    steps: int
    batch: int = 8
    side: int = 128
    reuse: int = 1
    rate: float = 1.2e-3
    seed: int = 0

    @property
    def mean_span(self) -> float:
        """About how many of the last steps' weights are averaged."""
        return max(self.steps / 60, 1)

    def rate_at(self, step: int) -> float:
        return self.rate * min((step + 1) / WARM_UP, 1, (1 - step / self.steps) / COOL_DOWN)


def losses(maps: Tensor, targets: Tensor) -> dict[str, Tensor]:
    """The weighted parts of the loss, for raw maps and the `TARGETS`, both as (crop, channel, y, x)."""
    foreground, height, border, size = maps.float().unbind(1)
    wanted = dict(zip(TARGETS, targets.unbind(1)))
    weight = wanted["weight"]
    inside = wanted["foreground"]
    cross_entropy = functional.binary_cross_entropy_with_logits
    return {
        "foreground": cross_entropy(foreground, inside, weight),
        "border": BORDER_WEIGHT * cross_entropy(border, wanted["border"], weight),
        "height": HEIGHT_WEIGHT * ((height - wanted["height"]).square() * weight).mean(),
        "size": SIZE_WEIGHT * ((size - wanted["size"]).abs() * inside).sum() / inside.sum().clamp(min=1),
    }


def _has_bfloat16(device: torch.device) -> bool:
    """In hardware, where it makes a step three times as fast. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= BFLOAT16_CAPABILITY
    return torch.cpu._is_avx512_bf16_supported()


@dataclass(frozen=True)
class NewCrops:
    """Draws the crops that are new in a step. It holds no network, so that it can be sent to other processes."""

    sources: dict[Source, float]
    plan: Plan

    def __call__(self, step: int) -> Tensor:
        """In half precision, which halves what travels to a GPU."""
        dice = Dice(self.plan.seed, step, 0)
        reuse = self.plan.reuse
        scenes = [dice.pick(self.sources)(dice, self.plan.side) for _ in range(self.plan.batch // reuse**2)]
        examples = [example(dice, picture) for scene in scenes for picture in islice(scene, reuse)]
        return torch.from_numpy(np.stack(examples)).half()


class Training:
    """A network on its way through a `Plan`. Each step's crops follow from the seed and the step's number.

    `sources` gives each source of crops its share. The inner filters learn by Muon, and the other weights by Adam.
    """

    def __init__(
        self, network: CellNet, sources: dict[Source, float], plan: Plan, device: torch.device, workers: int = 1
    ) -> None:
        self.network = network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.new_crops = NewCrops(sources, plan)
        self.plan = plan
        self.device = device
        self.workers = workers
        self.step = 0
        # Single steps scatter around the best weights, so the model is a running mean of them.
        self.mean = AveragedModel(self.network, multi_avg_fn=get_ema_multi_avg_fn(1 - 1 / plan.mean_span))
        outer = {*network.stem.parameters(), *network.head.parameters()}
        filters = [each for each in network.parameters() if each.ndim > 1 and each not in outer]
        others = [each for each in network.parameters() if each.ndim == 1 or each in outer]
        self.optimisers = (
            Muon(filters, torch.bfloat16 if _has_bfloat16(device) else torch.float32),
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
        steps = range(self.step, self.plan.steps)
        batches = ordered_map(self.new_crops, steps, self.workers) if self.plan.reuse == 1 else self._pooled(steps)
        for batch in batches:
            parts = self._learn(batch.to(self.device).float())
            self.step += 1
            values = torch.stack(list(parts.values())).tolist()  # in one transfer from a GPU
            yield dict(zip(parts, values))

    def _pooled(self, steps: range) -> Iterator[Tensor]:
        """Batches from among the recent crops, each in another flip. Processes draw these, as threads would be slow."""
        loader: DataLoader = DataLoader(
            steps,  # type: ignore[arg-type]
            batch_size=None,
            collate_fn=self.new_crops,  # type: ignore[arg-type]
            num_workers=self.workers - 1,
            pin_memory=self.device.type == "cuda",
        )
        for count, new in enumerate(loader):
            if not count:
                pool = torch.empty((POOL_STEPS, *new.shape), dtype=new.dtype, device=self.device)
            pool[count % POOL_STEPS].copy_(new, non_blocking=True)
            recent = pool[: count + 1].flatten(0, 1)
            batch = recent[torch.randint(len(recent), (self.plan.batch,), device=self.device)]
            dice = Dice(self.plan.seed, self.step, 1)
            batch = batch.flip([axis for axis in (2, 3) if dice.chance(0.5)])
            yield batch.transpose(2, 3) if dice.chance(0.5) else batch

    def _learn(self, batch: Tensor) -> dict[str, Tensor]:
        channels, targets = batch.split([len(INPUTS), len(TARGETS)], dim=1)
        with torch.autocast(self.device.type, torch.bfloat16, enabled=_has_bfloat16(self.device)):
            maps = self.network(channels.contiguous(memory_format=torch.channels_last))
        parts = losses(maps, targets)
        self.network.zero_grad()
        torch.stack(list(parts.values())).sum().backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0, error_if_nonfinite=True)
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = self.plan.rate_at(self.step)
            optimiser.step()
        self.mean.update_parameters(self.network)
        return parts
