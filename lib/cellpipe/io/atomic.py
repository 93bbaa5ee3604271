"""Outputs that appear whole or not at all, and replace only what they may."""

import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from cellpipe.base.errors import InputError
from cellpipe.io.tree import Members

STANDARD_OUTPUT = ("-", "/dev/stdout")
LONGEST_TURN = 30.0  # seconds; a lock that stands for longer was left by a killed job


@dataclass(frozen=True)
class Output:
    """A place to write to, checked when it is made and again when it is filled.

    Attributes
    ----------
    replaceable : says whether what stands at a path is of the kind that we write there.
    inputs : paths that must survive.
    """

    path: Path
    replaceable: Callable[[Path], bool]
    force: bool = False
    inputs: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        self.check()
        above = next(folder for folder in self.path.resolve().parents if folder.exists())
        if not (above.is_dir() and os.access(above, os.W_OK)):
            raise InputError(f"{self.path}: {above} is no folder that can be written to; choose another output")

    def check(self) -> None:
        """Refuse a place that holds what may not be replaced."""
        path = self.path.resolve()
        if not path.exists() or (path.is_dir() and not any(path.iterdir())):
            return
        for given in (Path(name).resolve() for name in self.inputs if name != "-"):
            if given.is_relative_to(path) or path.is_relative_to(given):
                raise InputError(f"{self.path}: is an input of this command; choose another output")
        if not ((path.is_dir() or path.is_file()) and self.replaceable(path)):
            raise InputError(f"{self.path}: exists, and holds what this command does not write; choose another output")
        if not self.force:
            raise InputError(f"{self.path}: exists; add --force to replace it")

    def write(self, data: bytes) -> None:
        with staged(self) as (path,):
            path.write_bytes(data)


@contextmanager
def staged(*outputs: Output) -> Iterator[list[Path]]:
    """Hidden paths beside the outputs. If the block ends without an error they take their places, all or none."""
    places = [output.path.resolve() for output in outputs]
    with ExitStack() as stack:
        stages = []
        for place in places:
            place.parent.mkdir(parents=True, exist_ok=True)
            stages.append(Path(tempfile.mkdtemp(prefix=f".{place.name[:64]}.", suffix=".partial", dir=place.parent)))
            stack.callback(shutil.rmtree, stages[-1], ignore_errors=True)
        try:
            yield [stage / "new" for stage in stages]
            with _turn(places[0]):
                for output in outputs:
                    output.check()
                _swap(stages, places)
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(outputs[0].path)) from None


@contextmanager
def _turn(place: Path) -> Iterator[None]:
    """Keep other jobs from filling a place between our look at it and our rename.

    The lock is a folder, because mkdir is exclusive across a cluster's nodes, and flock often is not.
    """
    lock, deadline = place.with_name(f".{place.name[:64]}.lock"), time.monotonic() + LONGEST_TURN
    while time.monotonic() < deadline:
        try:
            lock.mkdir()
            break
        except FileExistsError:
            time.sleep(0.01)
    try:
        yield
    finally:
        shutil.rmtree(lock, ignore_errors=True)


def _swap(stages: list[Path], places: list[Path]) -> None:
    """Rename each stage's "new" to its place, or leave the places as they were.

    All the old parts leave first, so that even SIGKILL cannot set an old part beside a new one.
    """
    moves = [(stage / "new", place) for stage, place in zip(stages, places)]
    if len(places) == 1 and moves[0][0].is_file() and not places[0].is_dir():
        os.replace(*moves[0])
        return
    moves[:0] = [(place, stage / "old") for stage, place in zip(stages, places) if place.exists()]
    begun = []
    try:
        for move in moves:
            begun.append(move)
            os.replace(*move)
    except BaseException:
        for source, target in reversed(begun):
            if target.exists() and not source.exists():
                os.replace(target, source)
        raise


def write_tree(members: Members, folder: Path) -> None:
    for name, data in members:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def starts(path: Path, test: Callable[[bytes], object]) -> bool:
    """Whether `path` is a file whose first bytes pass a test."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(test(file.read(1 << 14)))


def bytes_writer(
    target: str, ours: Callable[[bytes], object], force: bool, inputs: Iterable[str]
) -> Callable[[bytes], None]:
    """Check the place for a file now, and return the function that writes it. "-" is standard output.

    `ours` tells by its first bytes whether an existing file may be replaced.
    """

    def pipe(data: bytes) -> None:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()

    if target in STANDARD_OUTPUT:
        return pipe
    return Output(Path(target), lambda path: starts(path, ours), force, tuple(inputs)).write


def text_writer(target: str, force: bool, inputs: Iterable[str]) -> Callable[[str], None]:
    write = bytes_writer(target, lambda start: b"\0" not in start, force, inputs)
    return lambda text: write(text.encode(errors="surrogateescape"))
