"""What the commands that train a network, or predict with one, have in common."""

import signal
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeVar

from cellpipe.base.errors import InputError

from .command import Reads, Segments, frame_range, number, one_for_each, option

if TYPE_CHECKING:
    from cellpipe.masks.annotated import Annotated
    from cellpipe.nets.network import Network
    from cellpipe.nets.prediction import Prediction
    from cellpipe.nets.spec import Spec

Kind = TypeVar("Kind", bound="Network")
_DEVICE = "cpu, cuda or cuda:N; auto is a GPU if there is one"
_COMPILE = "compile the network: a slow start, then faster on a GPU"


@dataclass(frozen=True)
class Trains(Reads):
    """Options of every command that trains a network."""

    inputs: list[str] = option(
        (), "data-set folders, their NN, Zarr images with labels, or masks", "DATA", args=["inputs"], nargs="*"
    )
    output: str | None = option(
        None,
        "the model's file; MODEL.csv gets the log, and MODEL.resume the checkpoint",
        "MODEL",
        args=["-o", "--output"],
    )
    images: list[str] = option(
        (), "the images of DATA that are only masks; once for each", "PATH", nargs="repeat", type=str
    )
    outlines: Literal["GT+ST", "GT", "ST"] = option("GT+ST", "learn from gold outlines, silver ones or both")
    frames: tuple[int | None, ...] = option(
        (None, None), "use only these, both included", "FIRST:LAST", type=frame_range
    )
    partial: bool = option(False, "cells may lack both outline and marker: learn only at and around the outlines")
    steps: int | None = option(None, "of training (default: 10000 on a GPU, else 3000)", "N", type=number(int, 1))
    batch: int | None = option(None, "examples in a step (default: by crop and device)", "N", type=number(int, 2, 4096))
    crop: int | None = option(None, "a crop's side (default: by cell size and device)", "PIXELS", type=number(int, 16))
    shrink: int | None = option(
        None, "bin images by this inside the network (default: by cell size and device)", "N", type=number(int, 1, 64)
    )
    learning_rate: float = option(4e-3, "at the peak of the cycle", "RATE", type=number(float, 0, 1, above=True))
    patience: int = option(10, "stop after this many of the 20 validations without a gain", "N", type=number(int, 1))
    seed: int = option(0, "of the weights and the random choices", "N", type=number(int, 0, 2**62))
    fine_tune: str | None = option(None, "start from this model's weights", "MODEL")
    resume: bool = option(False, "go on from MODEL.resume, if it exists")
    device: str = option("auto", _DEVICE, "DEVICE")
    compile: bool = option(False, _COMPILE)


@dataclass(frozen=True)
class Predicts(Segments):
    """Options of every command that segments with a network."""

    model: str | None = option(None, "the trained model's file", "MODEL")
    views: int | None = option(
        None, "1, or 8 to average over flips and turns (default: 8 on a GPU)", "N", type=int, choices=(1, 8)
    )
    tile: int | None = option(
        None,
        "cut frames into tiles of about this side (default: whole frames if they fit)",
        "PIXELS",
        type=number(int, 16),
    )
    foi: int = option(
        0, "drop objects that lie wholly within this many pixels of a side", "PIXELS", type=number(int, 0)
    )
    device: str = option("auto", _DEVICE, "DEVICE")
    compile: bool = option(False, _COMPILE)


def _load(path: str | Path, kind: type[Kind]) -> tuple[Kind, dict]:
    from cellpipe.io.source import blame
    from cellpipe.nets.storage import from_bytes

    with blame(str(path)):
        return from_bytes(Path(path).read_bytes(), kind)


def open_prediction(options: Predicts, kind: type["Network"]) -> "Prediction":
    import numpy as np

    from cellpipe.nets.device import choose_device
    from cellpipe.nets.prediction import Prediction
    from cellpipe.nets.views import views_for

    if options.model is None:
        raise InputError(f"a trained model is needed; make one with {kind.name}-train, and name it with --model")
    device, (network, _) = choose_device(options.device, options.cores), _load(options.model, kind)
    images, scale = options.open(), network.spec.scale
    if images.grid.ndim != len(scale) and not kind.flat:
        raise InputError(f"{options.model} is a {len(scale)}D model, but {images.name} is {images.grid.ndim}D")
    if set(images.grid.spacing) != {1} and not np.allclose(images.grid.scale[-len(scale) :], scale, rtol=0.3):
        options.warn(f"the model learnt voxels shaped {scale}, not {images.grid.spacing}; consider --fine-tune")
    network.placed(device)
    if options.compile:
        network.compile_layers()
    views = views_for(scale)[: options.views or (8 if device.type == "cuda" else 1)]
    voxels = options.tile and int(np.prod(options.tile / np.array(scale)))
    return Prediction(network, images.frame, images.grid, views, voxels, options.foi, options.cores)


def _movies(options: Trains, flat: bool) -> Iterator["Annotated"]:
    from cellpipe.fit.annotation import annotated
    from cellpipe.io.training import read_material

    if not options.inputs:
        raise InputError("there is nothing to train on; name a data-set folder")
    for path, images in zip(options.inputs, one_for_each(options.inputs, options.images, "--images")):
        for material in read_material(path, images, options.outlines.split("+"), options.reading):
            movie = replace(annotated(*material, options.frames, flat), partial=options.partial)
            if not len(movie.cells):
                raise InputError(
                    f"{path}: no {'whole ' * (not flat)}cell is outlined in those frames; check --frames and --outlines"
                )
            yield movie


def _is_model(path: Path) -> bool:
    from cellpipe.io.atomic import starts

    return starts(path, lambda start: b"cellpipe_model" in start)


def train(options: Trains, kind: type["Network"], width: int = 0) -> str:
    import torch

    from cellpipe.fit.annotation import on_one_spacing
    from cellpipe.io.atomic import Output
    from cellpipe.io.tables import as_csv
    from cellpipe.nets import storage
    from cellpipe.nets.device import choose_device
    from cellpipe.nets.spec import Spec
    from cellpipe.nets.training import Plan, Training

    if options.output is None or options.output == "-":
        raise InputError("the model needs a file; name it with -o")
    inputs = (*options.inputs, *(options.images or ()), *filter(None, [options.fine_tune]))
    model = Output(Path(options.output), _is_model, options.force, inputs)
    log = Output(Path(f"{options.output}.csv"), lambda path: path.read_bytes().startswith(b"step,learning_rate"), True)
    checkpoint = Output(Path(f"{options.output}.resume"), _is_model, True, inputs)
    resuming = checkpoint.path.exists() and options.resume
    if checkpoint.path.exists() and not (options.resume or options.force):
        raise InputError(f"{checkpoint.path}: an unfinished training; add --resume to go on, or --force to start anew")
    device = choose_device(options.device, options.cores)
    options.progress("reading")
    movies, gpu = on_one_spacing(list(_movies(options, kind.flat))), device.type == "cuda"
    names = ("steps", "batch", "crop", "shrink", "learning_rate", "seed", "frames", "outlines", "partial")
    asked = {f"--{name.replace('_', '-')}": getattr(options, name) for name in names}
    asked |= {"--width": width, "data": [len(movie.cells) for movie in movies]}
    if resuming:
        network, stored = _load(checkpoint.path, kind)
        if changed := next((name for name in asked if asked[name] != stored["asked"][name]), None):
            raise InputError(f"{checkpoint.path}: was made with other {changed}; repeat that command, or drop --resume")
        plan = replace(Plan(**stored["plan"]), patience=options.patience)
    else:
        torch.manual_seed(options.seed)
        spec = replace(Spec.of(movies, gpu, options.crop, options.shrink), width=width)
        network = _fine_tuned(spec, _load(options.fine_tune, kind)[0], options) if options.fine_tune else kind(spec)
        steps = options.steps or (10_000 if gpu else 3000)
        plan = Plan(steps, options.batch, options.learning_rate, options.patience, options.seed)
    training = Training(network.placed(device), movies, plan, options.cores)
    if resuming:
        training.restore(stored)
    if options.compile:
        network.compile_layers()

    stops: list[int] = []
    for name in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        if signal.getsignal(name) != signal.SIG_IGN:
            signal.signal(name, lambda number, _: stops.append(number))
    progress, began, first = training.progress, time.monotonic(), training.progress.step
    for validated in training.run():
        done, left = progress.step / plan.steps, (plan.steps - progress.step) / (progress.step - first)
        score = f", IoU {progress.log[-1]['validation_iou']:.3f}" if progress.log else ""
        minutes = left * (time.monotonic() - began) / 60
        options.progress(f"[{'#' * int(20 * done):-<20}] {progress.step}/{plan.steps}{score}, {minutes:.0f} min left")
        if validated:
            log.write(as_csv(progress.log, list(progress.log[0])).encode())
        if validated or stops:
            kept = asdict(replace(plan, batch=training.batch))
            checkpoint.write(storage.to_bytes(network, asked=asked, plan=kept, **training.state))
        if stops:
            options.warn(f"stopped at step {progress.step} of {plan.steps}; add --resume to go on")
            raise SystemExit(128 + stops[0])
    model.write(storage.to_bytes(network))
    checkpoint.path.unlink(missing_ok=True)
    cells, crops = sum(len(movie.cells) for movie in movies), "×".join(map(str, training.shape))
    best = "validation IoU {validation_iou:.3f} at step {step}".format_map(progress.best_row)
    return f"{progress.step} steps of {training.batch} × {crops} on {device}, from {cells} outlines; {best}"


def _fine_tuned(fresh: "Spec", trained: "Network", options: Trains) -> "Network":
    """The trained network, whose layers and units stay, with the new cells' size limit and contrast."""
    if fresh.ndim != trained.spec.ndim:
        raise InputError(f"{options.fine_tune} is a {trained.spec.ndim}D model, but the data is {fresh.ndim}D")
    if options.crop or options.shrink or fresh.width:
        raise InputError("a model keeps its --crop, --shrink and --width; leave them out with --fine-tune")
    trained.spec = replace(trained.spec, smallest=fresh.smallest, contrast=fresh.contrast)
    return trained
