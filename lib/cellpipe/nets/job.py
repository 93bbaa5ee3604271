"""One training from start to end: a new, fine-tuned or resumed network, with its log, checkpoints and model."""

import time
import zlib
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from os import PathLike
from typing import Any

import numpy as np
import torch

from cellpipe.base.errors import InputError
from cellpipe.masks.annotated import Annotated
from cellpipe.nets import storage
from cellpipe.nets.checkpoints import TrainingFiles, run_checkpointed
from cellpipe.nets.device import memory_explained
from cellpipe.nets.network import Network
from cellpipe.nets.spec import Spec
from cellpipe.nets.training import Plan, Training

CPU_STEPS = 3000  # by default: some minutes
GPU_STEPS = 10_000
LOG_EVERY = 30.0  # seconds between rewrites of the log, where validations are further apart
LOG_COLUMNS = ("loss", "validation_iou")
BAR_LENGTH = 20  # characters
LEAST = {"steps": 1, "batch": 2, "crop": 16, "shrink": 1, "width": 1, "patience": 1, "seed": 0}


@dataclass(frozen=True)
class Request:
    """How to train, in the words of the commands' options. None stands for a choice by the cells and the device.

    Attributes
    ----------
    steps, batch
        The number of steps, and of examples in each.
    crop
        A crop's side in pixels.
    shrink
        The factor by which the network bins the images.
    width
        The channels of the distance network's first layer.
    learning_rate
        At the peak of the cycle.
    patience
        Training stops after this many validations without a gain.
    seed
        Of the weights and the random choices.
    fine_tune
        The path of a model to start from.
    compile
        Whether to compile the network.
    """

    steps: int | None = None
    batch: int | None = None
    crop: int | None = None
    shrink: int | None = None
    width: int | None = None
    learning_rate: float = Plan.rate
    patience: int = Plan.patience
    seed: int = Plan.seed
    fine_tune: str | PathLike | None = None
    compile: bool = False

    def __post_init__(self) -> None:
        for name, least in LEAST.items():
            value = getattr(self, name)
            if value is not None and not (isinstance(value, int) and value >= least):
                raise InputError(f"{name} is {value!r}; it must be a whole number from {least}")
        if not 0 < self.learning_rate <= 1:
            raise InputError(f"learning_rate is {self.learning_rate!r}; it must be above 0 and at most 1")


@dataclass(frozen=True)
class Trained:
    """How a training went. The model has the weights of `best_step`, which reached `validation_iou`."""

    steps: int
    batch: int
    crop_shape: tuple[int, ...]
    device: str
    outlines: int
    best_step: int
    validation_iou: float

    def __str__(self) -> str:
        crop = "×".join(map(str, self.crop_shape))
        return (
            f"{self.steps} steps of {self.batch} × {crop} on {self.device}, from {self.outlines} outlines; "
            f"validation IoU {self.validation_iou:.3f} at step {self.best_step}"
        )


def train_to_files(
    kind: type[Network],
    movies: list[Annotated],
    request: Request,
    files: TrainingFiles,
    device: torch.device,
    *,
    voxel_shapes: tuple[tuple[float, ...], ...],
    selection: dict[str, Any],
    workers: int,
    progress: Callable[[str], None],
    warn: Callable[[str], None],
) -> Trained:
    """Train a network of a `kind` on `movies` of one spacing.

    Parameters
    ----------
    voxel_shapes
        For `Spec.voxel_shapes`.
    selection
        The options that chose the movies' outlines. A checkpoint is resumed only with the same ones.
    """
    asked = _asked(request, movies) | selection
    with memory_explained("lower --batch or --crop, or raise --shrink"):
        if files.resuming:
            stored = files.restored(kind.name, asked)
            plan = replace(Plan(**stored["plan"]), patience=request.patience)
            training = Training(storage.network_of(stored).placed(device), movies, plan, workers)
            training.restore(stored)
        else:
            gpu = device.type == "cuda"
            network = _first_network(kind, movies, request, gpu)
            network.spec = replace(network.spec, voxel_shapes=voxel_shapes)
            steps = request.steps or (GPU_STEPS if gpu else CPU_STEPS)
            plan = Plan(steps, request.batch, request.learning_rate, request.patience, request.seed)
            training = Training(network.placed(device), movies, plan, workers)
        if request.compile:
            training.network.compile_layers()

        def save() -> None:
            fixed_plan = asdict(replace(plan, batch=training.batch))
            files.save(kind.name, asked, {**storage.contents_of(training.network), "plan": fixed_plan} | training.state)

        def stopped() -> None:
            warn(f"stopped at step {training.progress.step} of {plan.steps}; add --resume to go on")

        run_checkpointed(training.run(), _Reporter(training, files, progress).after_step, save, stopped)

    if not all(weights.isfinite().all() for weights in training.network.state_dict().values()):
        files.checkpoint.path.unlink(missing_ok=True)
        raise InputError("the training diverged, so no model was written; lower --learning-rate")
    files.finish(storage.to_bytes(training.network))
    best = training.progress.best_row
    return Trained(
        steps=training.progress.step,
        batch=training.batch,
        crop_shape=tuple(training.shape.tolist()),
        device=str(device),
        outlines=sum(len(movie.cells) for movie in movies),
        best_step=int(best["step"]),
        validation_iou=best["validation_iou"],
    )


def _asked(request: Request, movies: list[Annotated]) -> dict[str, Any]:
    """What must not change between a checkpoint and its resumption, by the names that a refusal shows."""
    first_images = (movie.image(int(movie.frames[0]) // movie.depth) for movie in movies)
    return {
        "--steps": request.steps,
        "--batch": request.batch,
        "--crop": request.crop,
        "--shrink": request.shrink,
        "--width": request.width or 0,
        "--learning-rate": request.learning_rate,
        "--seed": request.seed,
        "data": [len(movie.cells) for movie in movies],
        "images or --channel": [zlib.crc32(np.asarray(image).tobytes()) for image in first_images],
        "--spacing": movies[0].cells.grid.scale.tolist(),
    }


def _first_network(kind: type[Network], movies: list[Annotated], request: Request, gpu: bool) -> Network:
    """A new network; or the one to fine-tune, whose layers and units stay, with the new least size and contrast."""
    torch.manual_seed(request.seed)
    fresh = Spec.of(movies, gpu, request.crop, request.shrink)
    if request.fine_tune is None:
        return kind(replace(fresh, width=request.width or 0))

    network = storage.load(request.fine_tune, kind.name)
    if fresh.ndim != network.spec.ndim:
        raise InputError(f"{request.fine_tune} is a {network.spec.ndim}D model, but the data is {fresh.ndim}D")
    if request.crop or request.shrink or request.width:
        raise InputError("a model keeps its --crop, --shrink and --width; leave them out with --fine-tune")
    if fresh.radius > network.largest_radius:
        raise InputError(
            f"{request.fine_tune} cannot outline cells over {2 * network.largest_radius:.0f} pixels across, "
            f"and these have {2 * fresh.radius:.0f}; train without --fine-tune"
        )
    network.spec = replace(network.spec, smallest=fresh.smallest, contrast=fresh.contrast)
    return network


class _Reporter:
    """Keeps the log and the line of progress up to date."""

    def __init__(self, training: Training, files: TrainingFiles, show: Callable[[str], None]) -> None:
        self.training = training
        self.files = files
        self.show = show
        self.first_step = training.progress.step
        self.began = time.monotonic()
        self._write_log()

    def after_step(self, validated: bool) -> bool:
        """Report a step. A checkpoint is due after each validation."""
        self.show(self._line())
        if validated or time.monotonic() - self.logged >= LOG_EVERY:
            self._write_log()
        return validated

    def _write_log(self) -> None:
        """The validations, and a last row for the steps since, which has no IoU yet."""
        progress = self.training.progress
        since = [self.training.log_row()] if progress.losses else []
        self.files.write_log([*progress.log, *since], LOG_COLUMNS)
        self.logged = time.monotonic()

    def _line(self) -> str:
        progress = self.training.progress
        steps = self.training.plan.steps
        bar = "#" * (BAR_LENGTH * progress.step // steps)
        score = f", IoU {progress.log[-1]['validation_iou']:.3f}" if progress.log else ""
        seconds_a_step = (time.monotonic() - self.began) / (progress.step - self.first_step)
        minutes_left = (steps - progress.step) * seconds_a_step / 60
        return f"[{bar:-<{BAR_LENGTH}}] {progress.step}/{steps}{score}, {minutes_left:.0f} min left"
