"""One training from start to end, with its log, its checkpoints and its model."""

import time
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np

from cellpipe.nets.cells.onnx_file import to_bytes
from cellpipe.nets.cells.training import Training
from cellpipe.nets.checkpoints import TrainingFiles, run_checkpointed
from cellpipe.nets.device import memory_explained

METHOD = "cells"  # as checkpoints name it
CHECKPOINTS = 40  # in a training, at even distances
FEWEST_STEPS = 250  # between two; a few minutes on a CPU


def train_to_files(
    training: Training,
    files: TrainingFiles,
    asked: dict[str, Any],
    progress: Callable[[str], None],
    warn: Callable[[str], None],
) -> None:
    """Run a training, or the rest of it. A checkpoint is resumed only under the same plan and the same `asked`."""
    asked = asked | asdict(training.plan)
    steps = training.plan.steps
    log: list[dict[str, Any]] = []
    if files.resuming:
        stored = files.restored(METHOD, asked)
        training.restore(stored)
        log = stored["log"]
    recent: list[float] = []
    first_step = training.step
    began = time.monotonic()

    def after_step(losses: dict[str, float]) -> bool:
        recent.append(sum(losses.values()))
        minutes = (steps - training.step) / (training.step - first_step) * (time.monotonic() - began) / 60
        progress(f"step {training.step} of {steps}, {minutes:.0f} min left")
        due = training.step % max(steps // CHECKPOINTS, FEWEST_STEPS) == 0 or training.step == steps
        if due:
            rate = training.plan.rate_at(training.step - 1)
            log.append({"step": training.step, "learning_rate": rate, "loss": float(np.mean(recent))})
            recent.clear()
            files.write_log(log, ["loss"])
        return due

    with memory_explained("use a GPU with more free memory, or --device cpu"):
        run_checkpointed(
            training.run(),
            after_step,
            save=lambda: files.save(METHOD, asked, training.state | {"log": log}),
            stopped=lambda: warn(f"stopped at step {training.step} of {steps}; add --resume to go on"),
        )
    files.finish(to_bytes(training.mean.module))
