"""What lets any training be stopped and resumed: its three files, and a loop that saves before it obeys a signal."""

import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from cellpipe.base.errors import InputError
from cellpipe.io.atomic import Output, starts
from cellpipe.io.source import blame
from cellpipe.io.tables import Row, as_csv
from cellpipe.nets import storage

STOP_SIGNALS = ("SIGTERM", "SIGINT", "SIGHUP")  # a scheduler's time limit, Ctrl-C, and a closed terminal
LOG_START = ("step", "learning_rate")  # the columns by which a log is known as ours


class TrainingFiles:
    """A model's file, with its log MODEL.csv and its checkpoint MODEL.resume. All are checked before the work starts.

    Parameters
    ----------
    output
        The model's path.
    force
        Whether an existing model or checkpoint may be replaced.
    resume
        Whether to go on from the checkpoint. The attribute `resuming` tells whether there is one to go on from.
    inputs
        Paths that must survive.
    is_model
        Tells whether an existing file at `output` is a model, which `force` may replace.
    """

    def __init__(
        self,
        output: str | PathLike | None,
        *,
        force: bool = False,
        resume: bool = False,
        inputs: Iterable[str] = (),
        is_model: Callable[[Path], bool] = storage.is_stored,
    ) -> None:
        if output is None or output == "-":
            raise InputError("the model needs a file; name it with -o")
        inputs = tuple(inputs)
        self.model = Output(Path(output), is_model, force, inputs)
        self.log = Output(Path(f"{output}.csv"), _is_log, True)
        self.checkpoint = Output(Path(f"{output}.resume"), storage.is_stored, True, inputs)
        unfinished = self.checkpoint.path.exists()
        if unfinished and not (resume or force):
            raise InputError(
                f"{self.checkpoint.path}: an unfinished training; add --resume to go on, or --force to start anew"
            )
        self.resuming = unfinished and resume

    def save(self, method: str, asked: dict[str, Any], state: dict[str, Any]) -> None:
        """Write the checkpoint: a `state` of tensors and plain values, and by name the options that led to it."""
        self.checkpoint.write(storage.packed(method, {"asked": asked, **state}))

    def restored(self, method: str, asked: dict[str, Any]) -> dict[str, Any]:
        """The state that was saved, if the same was `asked` for then."""
        with blame(str(self.checkpoint.path)):
            state = storage.unpacked(self.checkpoint.path.read_bytes(), method)
            for name, value in state["asked"].items():
                if asked.get(name) != value:
                    raise InputError(f"was made with other {name}; repeat that command, or use --force for --resume")
        return state

    def write_log(self, rows: list[Row], columns: Iterable[str]) -> None:
        """Replace the log. It has the columns "step" and "learning_rate", and then `columns`."""
        self.log.write(as_csv(rows, [*LOG_START, *columns]).encode())

    def finish(self, model: bytes) -> None:
        """Write the model, and then remove the checkpoint."""
        self.model.write(model)
        self.checkpoint.path.unlink(missing_ok=True)


def _is_log(path: Path) -> bool:
    return starts(path, lambda start: start.startswith(",".join(LOG_START).encode()))


def run_checkpointed[Step](
    steps: Iterable[Step],
    after_step: Callable[[Step], bool],
    save: Callable[[], None],
    stopped: Callable[[], None],
) -> None:
    """Run through a training's steps, and let a signal stop it only between two of them, with its state saved.

    Parameters
    ----------
    steps
        Does one step for each item that it gives.
    after_step
        Gets that item, and says whether a checkpoint is due.
    save
        Writes the checkpoint.
    stopped
        Is called after the last `save`, if a signal came. The signal then takes its usual course: Ctrl-C raises
        KeyboardInterrupt, and a command ends with the status 128 + its number.
    """
    with _signals_held_back() as received:
        for step in steps:
            due = after_step(step)
            stopping = bool(received)
            if due or stopping:
                save()
            if stopping:
                stopped()
                break
    if received:
        signal.raise_signal(received[0])
        raise SystemExit(128 + received[0])  # if the caller's own handler returned


@contextmanager
def _signals_held_back() -> Iterator[list[int]]:
    """A list that collects the stop signals in place of their handlers. Only the main thread can get any."""
    received: list[int] = []
    handlers = {}
    if threading.current_thread() is threading.main_thread():
        for number in signal.valid_signals():
            if getattr(number, "name", "") in STOP_SIGNALS and signal.getsignal(number) not in (signal.SIG_IGN, None):
                handlers[number] = signal.signal(number, lambda number, _: received.append(number))
    try:
        yield received
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
