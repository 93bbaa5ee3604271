"""The training loop. It touches no file: the caller stores `Training.state` and the network."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from cellpipe.base.parallel import ordered_map
from cellpipe.masks.annotated import Annotated
from cellpipe.nets.augment import augmented
from cellpipe.nets.device import mixed_precision
from cellpipe.nets.network import Network
from cellpipe.nets.sampling import Sampler, split_frames
from cellpipe.nets.validation import mean_iou, outline_shift

VALIDATIONS = 20  # in a training
FEWEST_BETWEEN = 50  # steps between validations
VALIDATION_BATCHES = 8  # the held-out crops hold as many voxels as this many steps
IOU_NOISE = 0.01  # validations that differ by less count as equal
WARM_UP = 0.1  # the share of the steps over which the learning rate rises
ADAM_BETAS = (0.9, 0.98)
WEIGHT_DECAY = 0.01
LARGEST_GRADIENT = 1.0  # its norm is clipped to this
# The binned voxels of one frame that a step sees by default, and the examples that it takes for that.
CPU_VOXELS = 4 * 96**2
GPU_VOXELS = 16 * 256**2
BATCH_RANGE = (2, 16)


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
    """How far a training is. The fields' names are part of the checkpoints' format.

    Attributes
    ----------
    step
        The number of steps done.
    losses
        Of the steps since the last validation.
    log
        A row for each validation.
    best
        The weights at `best_row`.
    """

    step: int = 0
    losses: list[float] = field(default_factory=list)
    log: list[dict[str, float]] = field(default_factory=list)
    best: dict[str, Tensor] = field(default_factory=dict)

    @property
    def best_row(self) -> dict[str, float]:
        """The last validation that was as good as any, within `IOU_NOISE`."""
        top = max(row["validation_iou"] for row in self.log)
        return next(row for row in reversed(self.log) if row["validation_iou"] >= top - IOU_NOISE)


class _Drawn(NamedTuple):
    """One step's crops and targets, and the generator that goes on to augment them."""

    images: Tensor
    targets: dict[str, Any]
    rng: np.random.Generator


def one_cycle(step: int, steps: int) -> float:
    """The share of the peak learning rate at a step: a linear rise, then half a cosine.

    >>> [round(one_cycle(step, 100), 2) for step in (0, 10, 55, 99)]
    [0.09, 1.0, 0.51, 0.0]
    """
    rise = max(1, WARM_UP * steps)
    if step < rise:
        return (step + 1) / (rise + 1)
    return 0.5 + 0.5 * math.cos(math.pi * (step - rise) / (steps - rise + 1))


class Training:
    """A network on its way through a `Plan`. Each step's draws follow from the seed and the step's number.

    Attributes
    ----------
    shape
        Of a training crop.
    batch
        The examples in a step.
    """

    def __init__(self, network: Network, movies: list[Annotated], plan: Plan, workers: int = 1) -> None:
        self.network = network
        self.plan = plan
        self.workers = workers
        self.progress = Progress()
        self.sampler = Sampler(movies, network)
        self.frames, held_out = split_frames(movies)
        self.shape = self.sampler.crop_shape(network.spec.crop)
        self.batch = plan.batch or self._default_batch()
        self.optimiser = torch.optim.AdamW(
            network.parameters(), plan.rate, ADAM_BETAS, weight_decay=WEIGHT_DECAY, fused=True
        )
        # Validation crops are larger than the training ones, as whole frames will be.
        wide = self.sampler.crop_shape(2 * network.spec.crop)
        count = max(2, round(VALIDATION_BATCHES * self.batch * self.shape.prod() / wide.prod()))
        self.held_out = self.sampler.batch(held_out, count, wide, np.random.default_rng(0), vary=False)

    @property
    def state(self) -> dict[str, Any]:
        """With the network's weights, all that it takes to go on."""
        return {"optimiser": self.optimiser.state_dict(), "progress": vars(self.progress)}

    def restore(self, state: dict[str, Any]) -> None:
        """Go on from a `state`."""
        self.optimiser.load_state_dict(state["optimiser"])
        self.progress = Progress(**state["progress"])

    def run(self) -> Iterator[bool]:
        """Train, and after each step say whether it was validated. At the end the network has its best weights."""
        progress = self.progress
        steps = self.plan.steps
        interval = max(FEWEST_BETWEEN, steps // VALIDATIONS)
        unread_loss = None  # a loss is read one step late, so that the GPU is never waited for
        for drawn in ordered_map(self._draw, range(progress.step, steps), self.workers):
            if self._stalled():
                break
            loss = self._learn(drawn)
            if unread_loss is not None:
                progress.losses.append(unread_loss.item())
            unread_loss = loss
            progress.step += 1
            validation_due = progress.step % interval == 0 or progress.step == steps
            if validation_due:
                progress.losses.append(loss.item())
                unread_loss = None
                self._validate()
            yield validation_due
        self.network.load_state_dict(progress.best)
        self.network.spec = replace(self.network.spec, shift=outline_shift(self.network, self.held_out))

    def log_row(self) -> dict[str, float]:
        """The step, its learning rate, and the mean loss since the last validation."""
        return {
            "step": self.progress.step,
            "learning_rate": self.optimiser.param_groups[0]["lr"],
            "loss": float(np.mean(self.progress.losses)),
        }

    def _default_batch(self) -> int:
        binned_voxels = GPU_VOXELS if self.network.device.type == "cuda" else CPU_VOXELS
        voxels = binned_voxels * np.prod(self.network.spec.shrink)
        return int(np.clip(round(voxels / self.shape.prod()), *BATCH_RANGE))

    def _stalled(self) -> bool:
        log = self.progress.log
        if not log:
            return False
        validations_since_best = len(log) - 1 - log.index(self.progress.best_row)
        return validations_since_best >= self.plan.patience

    def _draw(self, step: int) -> _Drawn:
        rng = np.random.default_rng([self.plan.seed, step])
        frames = self.sampler.pool(self.frames, self.plan.seed, step)
        crops = self.sampler.batch(frames, self.batch, self.shape, rng, vary=True)
        targets = self.network.targets(crops.labels, crops.before)
        for name, value in targets.items():
            if isinstance(value, np.ndarray):
                targets[name] = self._ready_to_send(value)
        return _Drawn(self._ready_to_send(crops.images), targets, rng)

    def _ready_to_send(self, array: np.ndarray) -> Tensor:
        """A tensor that a GPU can fetch while it works."""
        tensor = torch.from_numpy(array)
        return tensor.pin_memory() if self.network.device.type == "cuda" else tensor

    def _learn(self, drawn: _Drawn) -> Tensor:
        """One step. It returns the loss."""
        network = self.network.train()
        device = network.device
        torch.manual_seed(int(drawn.rng.integers(2**62)))
        targets = {
            name: value.to(device, non_blocking=True) if torch.is_tensor(value) else value
            for name, value in drawn.targets.items()
        }
        images = augmented(drawn.images.to(device, non_blocking=True), drawn.rng)
        with mixed_precision(device):
            outputs = network(images)
        loss = network.loss(outputs, targets)
        self.optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), LARGEST_GRADIENT)
        self.optimiser.param_groups[0]["lr"] = self.plan.rate * one_cycle(self.progress.step, self.plan.steps)
        self.optimiser.step()
        return loss.detach()

    def _validate(self) -> None:
        progress = self.progress
        row = self.log_row() | {"validation_iou": mean_iou(self.network, self.held_out)}
        progress.log.append(row)
        progress.losses = []
        if progress.best_row is row:
            progress.best = {name: tensor.to("cpu", copy=True) for name, tensor in self.network.state_dict().items()}
