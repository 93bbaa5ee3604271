"""How a command starts and ends: its help, its signals, and its exit status."""

import argparse
import errno
import os
import signal
import stat
import sys
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from contextlib import nullcontext
from dataclasses import fields
from typing import TYPE_CHECKING, Any, NoReturn

from argparse_dataclass import ArgumentParser

from cellpipe.base.errors import InputError
from cellpipe.base.version import __version__

from .console import command_name, logging_progress, say

if TYPE_CHECKING:
    from .command import Common


OUT_OF_MEMORY = 1
BAD_INPUT = 2
SIGNALLED = 128  # plus the signal's number, as shells report it
CLOSED_PIPE = SIGNALLED + 13  # SIGPIPE, which Windows has no name for
_STOPPING_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP")
_LARGE_BLOCK = 30 << 20  # bytes: just under the largest size that glibc adapts to
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class _Parser(ArgumentParser):
    """Beyond argparse's settings, an option may have ``nargs="repeat"``, and the title of its `group` in the help."""

    def __init__(self, options: type, *arguments: Any, **settings: Any) -> None:
        self._titles = {f"--{each.name.replace('_', '-')}": each.metadata.get("group") for each in fields(options)}
        super().__init__(options, *arguments, **settings)

    def add_argument(self, *names: str, **settings: Any) -> argparse.Action:
        if settings.get("type") == str | None:
            settings["type"] = str
        if settings.get("nargs") == "repeat":
            settings |= {"nargs": None, "action": "append", "default": None}
        title = self._titles.get(names[0])
        if title is None:
            return super().add_argument(*names, **settings)
        group = next((each for each in self._action_groups if each.title == title), None)
        return (group or self.add_argument_group(title)).add_argument(*names, **settings)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see --help")


def _parser(options: type) -> _Parser:
    about, _, example = (options.__doc__ or "").replace("\n    ", "\n").partition("\n\nExample")
    layout = argparse.RawDescriptionHelpFormatter
    parser = _Parser(options, command_name(), description=about, epilog=f"Example{example}", formatter_class=layout)
    parser.add_argument("--version", action="version", version=f"cellpipe {__version__}")
    return parser


def _stop(signal_number: int, _: object) -> NoReturn:
    raise SystemExit(SIGNALLED + signal_number)


def _stop_on_signals() -> None:
    """Let the signals that this system has unwind the stack, so that partial outputs are removed."""
    for name in _STOPPING_SIGNALS:
        number = getattr(signal, name, None)
        if number is not None and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _stop)


def _reuse_large_blocks() -> None:
    """Once glibc has freed one large block, it keeps those up to that size, and maps no frame's memory anew."""
    bytes(_LARGE_BLOCK)


def _failed_access(error: OSError) -> str:
    """A line for an error of the operating system. One from writing to an open file does not name that file."""
    import tempfile

    if error.filename:
        return f"{error.filename}: {error.strerror}; check the path, its rights and free space"
    if error.errno not in _NO_ROOM:
        return f"{error.strerror or error}; check the input's and the output's disks"
    scratch = f"the scratch folder {tempfile.gettempdir()}"
    mode = os.fstat(1).st_mode
    if stat.S_ISFIFO(mode) or os.isatty(1):  # these never fill up
        return f"{scratch}: {error.strerror}; set $TMPDIR to a folder with more room"
    return f"standard output or {scratch}: {error.strerror}; free some space, or set $TMPDIR to another folder"


def main_for[Options: "Common"](options: type[Options], run: Callable[[Options], str | None]) -> Callable[[], None]:
    """A command's entry point. The docstring of `options` is its help, and `run` returns its summary."""

    def work() -> None:
        chosen = _parser(options).parse_args()
        with nullcontext() if chosen.quiet else logging_progress():
            summary = run(chosen)
        if summary and not chosen.quiet:
            say(summary)

    def main() -> None:
        # Work is spread over --workers by us; the libraries' own pools would ignore the job's share of the node.
        os.environ.update(dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1"))
        _stop_on_signals()
        _reuse_large_blocks()
        status = 0
        try:
            work()
        except InputError as error:
            say(str(error))
            sys.exit(BAD_INPUT)
        except BrokenPipeError:
            status = CLOSED_PIPE
        except OSError as error:
            status = BAD_INPUT
            say(_failed_access(error))
        except (MemoryError, BrokenExecutor):
            status = OUT_OF_MEMORY
            say("out of memory; give the job more, or use fewer --workers")
        except SystemExit as stop:
            status = int(stop.code or 0)
        if status:
            os._exit(status)  # at once: a worker may be deep in compiled code, and stdout may be closed

    return main
