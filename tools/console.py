"""What a command says on standard error: messages, and its progress."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

LOG_EVERY = 30.0  # seconds between two lines of progress in a log
_CLEAR_LINE = "\x1b[K"

_stage = "working"


def command_name() -> str:
    return os.path.basename(sys.argv[0])


def _line(text: str) -> str:
    """A message on one line, whatever a file's name or content put into it."""
    return "".join(letter if letter.isprintable() else " " for letter in f"{command_name()}: {text}")


def say(text: str) -> None:
    """Write a line. On a terminal it takes the place of the progress."""
    start = _CLEAR_LINE if sys.stderr.isatty() else ""
    sys.stderr.write(f"{start}{_line(text)}\n")
    sys.stderr.flush()


def show(stage: str) -> None:
    """Say what is being done: at once on a terminal, and in a log with its next line of progress."""
    global _stage
    _stage = stage
    if sys.stderr.isatty():
        sys.stderr.write(f"{_line(stage)}...{_CLEAR_LINE}\r")
        sys.stderr.flush()


@contextmanager
def logging_progress() -> Iterator[None]:
    """Meanwhile, write the stage and the time taken to a standard error that is no terminal, every `LOG_EVERY`.

    A thread does it, so the lines also come while one stage takes long.
    """
    finished = threading.Event()
    start = time.monotonic()

    def log() -> None:
        while not finished.wait(LOG_EVERY):
            minutes, seconds = divmod(round(time.monotonic() - start), 60)
            line = _line(f"{_stage}... ({minutes} min {seconds:02} s so far)")
            # Past Python's buffer, whose lock a forked worker could inherit while it is held.
            with suppress(OSError):
                os.write(2, f"{line}\n".encode(errors="replace"))

    if not sys.stderr.isatty():
        threading.Thread(target=log, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
