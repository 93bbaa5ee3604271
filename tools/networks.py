"""What the commands that train a network, or predict with one, have in common."""

from dataclasses import dataclass
from typing import Literal

from cellpipe.base.errors import InputError

from .command import Reads, Segments, frame_range, number, option, summary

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


def train(options: Trains, method: str, width: int | None = None) -> str:
    """Run METHOD-train."""
    from cellpipe.fit.networks import train_network

    trained = train_network(
        method,
        options.inputs,
        options.output or "-",
        images=options.images,
        outlines=options.outlines,
        frames=options.frames,
        partial=options.partial,
        reading=options.reading,
        resume=options.resume,
        force=options.force,
        device=options.device,
        workers=options.cores,
        progress=options.progress,
        warn=options.warn,
        steps=options.steps,
        batch=options.batch,
        crop=options.crop,
        shrink=options.shrink,
        width=width,
        learning_rate=options.learning_rate,
        patience=options.patience,
        seed=options.seed,
        fine_tune=options.fine_tune,
        compile=options.compile,
    )
    return str(trained)


def predict(options: Predicts, method: str) -> str:
    """Run METHOD-predict."""
    from cellpipe.nets.prediction import predict_masks

    write = options.writer(options.model)
    if options.model is None:
        raise InputError(f"a trained model is needed; make one with {method}-train, and name it with --model")
    images = options.open()
    with options.cluster() as workers:
        masks = predict_masks(
            images,
            options.model,
            method=method,
            views=options.views,
            tile=options.tile,
            foi=options.foi,
            device=options.device,
            compile=options.compile,
            workers=workers,
            counted=options.counted,
            warn=options.warn,
        )
    write(masks)
    return summary(masks)
