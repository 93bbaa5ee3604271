"""The training loop. It touches no file: the caller stores `Training.state` and the network."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch

from cellpipe.base.parallel import ordered_map
from cellpipe.masks.annotated import UNSURE, Annotated
from cellpipe.metrics.matching import cover
from cellpipe.model import Objects, Sequence
from cellpipe.nets.augment import augmented
from cellpipe.nets.device import mixed_precision
from cellpipe.nets.network import Network
from cellpipe.nets.sampling import Batch, Sampler, split_frames
from cellpipe.nets.tiling import predict_maps

VALIDATIONS = 20
FEWEST_BETWEEN = 50  # steps between validations
NOISE = 0.01  # of the validation IoU
WARM_UP = 0.1  # of the steps
CPU_VOXELS, GPU_VOXELS = 4 * 96**2, 16 * 256**2  # that the network sees of one frame in a step


@dataclass(frozen=True)
class Plan:
    """`batch` follows the crop and the device if it is None. Training stops after `patience` validations in vain."""

    steps: int
    batch: int | None = None
    rate: float = 4e-3
    patience: int = 10
    seed: int = 0


@dataclass
class Progress:
    """`log` has a row for each validation. `best` holds the last weights whose IoU was as high as any, within NOISE."""

    step: int = 0
    losses: list[float] = field(default_factory=list)
    log: list[dict[str, float]] = field(default_factory=list)
    best: dict[str, torch.Tensor] = field(default_factory=dict)

    @property
    def best_row(self) -> dict[str, float]:
        top = max(row["validation_iou"] for row in self.log)
        return next(row for row in reversed(self.log) if row["validation_iou"] >= top - NOISE)


def one_cycle(step: int, steps: int) -> float:
    """The share of the peak learning rate: a linear rise, then half a cosine."""
    rise = max(1, WARM_UP * steps)
    return (
        (step + 1) / (rise + 1) if step < rise else 0.5 + 0.5 * math.cos(math.pi * (step - rise) / (steps - rise + 1))
    )


class Training:
    """A network on its way through a `Plan`. Each step's draws follow from the seed and the step's number."""

    def __init__(self, network: Network, movies: list[Annotated], plan: Plan, workers: int = 1) -> None:
        self.network, self.plan, self.workers, self.progress = network, plan, workers, Progress()
        self.sampler = Sampler(movies, network)
        self.frames, held_out = split_frames(movies)
        self.shape = self.sampler.crop_shape(network.spec.crop)
        budget = (GPU_VOXELS if network.device.type == "cuda" else CPU_VOXELS) * np.prod(network.spec.shrink)
        self.batch = plan.batch or int(np.clip(round(budget / self.shape.prod()), 2, 16))
        self.optimiser = torch.optim.AdamW(network.parameters(), plan.rate, (0.9, 0.98), weight_decay=0.01, fused=True)
        # Validation crops are larger than the training ones, as whole frames will be.
        wide = self.sampler.crop_shape(2 * network.spec.crop)
        count = max(2, round(8 * self.batch * self.shape.prod() / wide.prod()))
        self.held_out = self.sampler.batch(held_out, count, wide, np.random.default_rng(0), vary=False)

    @property
    def state(self) -> dict[str, Any]:
        """With the network's weights, all that it takes to go on."""
        return {"optimiser": self.optimiser.state_dict(), "progress": vars(self.progress)}

    def restore(self, state: dict[str, Any]) -> None:
        self.optimiser.load_state_dict(state["optimiser"])
        self.progress = Progress(**state["progress"])

    def run(self) -> Iterator[bool]:
        """Train, and after each step say whether it was validated. At the end the network has its best weights."""
        progress, plan = self.progress, self.plan
        interval = max(FEWEST_BETWEEN, plan.steps // VALIDATIONS)
        pending = None
        for rng, images, targets in ordered_map(self._draw, range(progress.step, plan.steps), self.workers):
            if self._stalled():
                break
            # A loss is read one step late, so that the GPU is never waited for.
            loss, pending = pending, self._step(rng, images, targets)
            progress.losses += [] if loss is None else [loss.item()]
            progress.step += 1
            if due := (progress.step % interval == 0 or progress.step == plan.steps):
                progress.losses, pending = [*progress.losses, pending.item()], None
                self._validate()
            yield due
        self.network.load_state_dict(progress.best)
        self.network.spec = replace(self.network.spec, shift=outline_shift(self.network, self.held_out))

    def _stalled(self) -> bool:
        log = self.progress.log
        return bool(log) and len(log) - 1 - log.index(self.progress.best_row) >= self.plan.patience

    def _draw(self, step: int) -> tuple[np.random.Generator, torch.Tensor, dict[str, Any]]:
        def sent(value: Any) -> Any:
            if not isinstance(value, np.ndarray):
                return value
            return (
                torch.from_numpy(value).pin_memory() if self.network.device.type == "cuda" else torch.from_numpy(value)
            )

        rng = np.random.default_rng([self.plan.seed, step])
        frames = self.sampler.pool(self.frames, self.plan.seed, step)
        images, labels, before = self.sampler.batch(frames, self.batch, self.shape, rng, vary=True)
        return rng, sent(images), {name: sent(value) for name, value in self.network.targets(labels, before).items()}

    def _step(self, rng: np.random.Generator, images: torch.Tensor, targets: dict[str, Any]) -> torch.Tensor:
        network, device = self.network.train(), self.network.device
        torch.manual_seed(int(rng.integers(2**62)))
        targets = {name: v.to(device, non_blocking=True) if torch.is_tensor(v) else v for name, v in targets.items()}
        images = augmented(images.to(device, non_blocking=True), rng)
        with mixed_precision(device):
            outputs = network(images)
        loss = network.loss(outputs, targets)
        self.optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        self.optimiser.param_groups[0]["lr"] = self.plan.rate * one_cycle(self.progress.step, self.plan.steps)
        self.optimiser.step()
        return loss.detach()

    def _validate(self) -> None:
        progress = self.progress
        row = {"step": progress.step, "learning_rate": self.optimiser.param_groups[0]["lr"]}
        row |= {"loss": float(np.mean(progress.losses)), "validation_iou": mean_iou(self.network, self.held_out)}
        progress.log.append(row)
        progress.losses = []
        if progress.best_row is row:
            progress.best = {name: tensor.to("cpu", copy=True) for name, tensor in self.network.state_dict().items()}


def _compared(network: Network, crops: Batch) -> tuple[Objects, ...]:
    """The true cells of the crops, the predicted ones, and the pixels that are neither cell nor background."""
    found = np.stack([network.segment(next(predict_maps(network, [image]))) for image in crops.images[0]])
    movies = crops.labels[0].clip(0), found, crops.labels[0] == UNSURE
    return tuple(Sequence.from_array(movie, check=False).objects for movie in movies)


def outline_shift(network: Network, crops: Batch) -> tuple[int, ...]:
    """`Spec.shift`: the median step from a predicted cell to its outline, given enough cells to tell."""
    truth, masks, _ = _compared(network, crops)
    match = cover(truth, masks)[0]
    steps = (truth.centroid[match >= 0] - masks.centroid[match[match >= 0]])[:, -2:]
    more = np.rint(np.median(steps, axis=0)).astype(int) if len(steps) >= 20 else 0
    return tuple(np.add(network.spec.shift, more).tolist())


def mean_iou(network: Network, crops: Batch) -> float:
    """The mean Jaccard index of the cells with their predicted masks, where a mask on the background counts as 0."""
    truth, masks, unsure = _compared(network, crops)
    match, common = cover(truth, masks)
    hit = match >= 0
    extra = (cover(masks, unsure)[0] < 0) & ~np.isin(np.arange(len(masks)), match)
    jaccard = common[hit] / (truth.area[hit] + masks.area[match[hit]] - common[hit])
    return float(jaccard.sum() / max(1, len(truth) + extra.sum()))
