"""Outputs that appear whole or not at all, and replace only what they may."""

import os
import re
import shutil
import stat
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from cellpipe.base.errors import InputError
from cellpipe.io.inputs import is_input
from cellpipe.io.tree import Members

STANDARD_OUTPUT = ("-", "/dev/stdout")
LONGEST_TURN = 30.0  # seconds; a lock that stands for longer was left by a killed job
LOCK_POLL = 0.01  # seconds
NAME_KEPT = 64  # characters of an output's name in the hidden names beside it, which must not grow too long
FIRST_BYTES = 1 << 14  # by which a file is known for ours
FILLING = ".cellpipe-filling.partial"  # stands in a folder while its files are moved in one by one
_OUR_HIDDEN = re.compile(r"\..+\.(partial|lock)")

Move = tuple[Path, Path]


@dataclass(frozen=True)
class Output:
    """A place to write to, checked when it is made and again when it is filled.

    Attributes
    ----------
    replaceable
        Says whether what stands at a path is what this command writes there.
    inputs
        Paths that must survive; "-" stands for the inputs of the commands before this one in a pipe.
    folder
        Whether a folder will be written. An existing one may then be filled, and not replaced.
    """

    path: Path
    replaceable: Callable[[Path], bool]
    force: bool = False
    inputs: tuple[str, ...] = ()
    folder: bool = False

    def __post_init__(self) -> None:
        self.check()
        place = self.path.resolve()
        host = place if self.stays() else next(folder for folder in place.parents if folder.exists())
        if not (host.is_dir() and os.access(host, os.W_OK)):
            raise InputError(f"{self.path}: {host} is no folder that can be written to; choose another output")

    def check(self) -> None:
        """Refuse a place that holds what may not be replaced."""
        place = self.path.resolve()
        if not place.exists() or (self.folder and place.is_dir() and not contents(place)):
            return
        if is_input(place, self.inputs):
            raise InputError(f"{self.path}: is an input of this command or of its pipe; choose another output")
        if place.is_dir() and not self.folder:
            raise InputError(f"{self.path}: is a folder, which this command does not write; name a file")
        if not ((place.is_dir() or place.is_file()) and self.replaceable(place)):
            raise InputError(f"{self.path}: exists, and holds what this command does not write; choose another output")
        if not self.force:
            raise InputError(f"{self.path}: exists; add --force to replace it")

    def stays(self) -> bool:
        """Whether the place is a folder that must remain itself: one that was made ready for us, or is in use."""
        place = self.path.resolve()
        if not (self.folder and place.is_dir()):
            return False
        passes_on_its_group = place.stat().st_mode & stat.S_ISGID and not place.parent.stat().st_mode & stat.S_ISGID
        cannot_move = os.path.ismount(place) or not os.access(place.parent, os.W_OK)
        return bool(not contents(place) or passes_on_its_group or cannot_move or place.samefile("."))

    def write(self, data: bytes) -> None:
        with staged(self) as (path,):
            path.write_bytes(data)


def contents(folder: Path) -> list[Path]:
    """What a folder holds, apart from the hidden folders in which jobs prepare its files."""
    return [path for path in folder.iterdir() if not _OUR_HIDDEN.fullmatch(path.name)]


@contextmanager
def staged(*outputs: Output) -> Iterator[list[Path]]:
    """Hidden paths for the outputs. If the block ends without an error they take their places, all or none."""
    places = [output.path.resolve() for output in outputs]
    with ExitStack() as stack:
        try:
            stages = []
            for output, place in zip(outputs, places):
                host = place if output.stays() else place.parent
                host.mkdir(parents=True, exist_ok=True)
                stages.append(Path(tempfile.mkdtemp(".partial", f".{place.name[:NAME_KEPT]}.", host)))
                stack.callback(shutil.rmtree, stages[-1], ignore_errors=True)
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
    host = place.parent if os.access(place.parent, os.W_OK) else place
    lock = host / f".{place.name[:NAME_KEPT]}.lock"
    deadline = time.monotonic() + LONGEST_TURN
    while time.monotonic() < deadline:
        try:
            lock.mkdir()
            break
        except FileExistsError:
            time.sleep(LOCK_POLL)
    try:
        yield
    finally:
        shutil.rmtree(lock, ignore_errors=True)


def _swap(stages: list[Path], places: list[Path]) -> None:
    """Put each stage's "new" in its place, or leave the places as they were.

    All the old parts leave first, so that even SIGKILL cannot set an old part beside a new one.
    """
    if len(places) == 1 and (stages[0] / "new").is_file():
        _keep_mode(places[0], stages[0] / "new")
        os.replace(stages[0] / "new", places[0])
        return
    leaving: list[Move] = []
    arriving: list[Move] = []
    filled = []
    for stage, place in zip(stages, places):
        new = stage / "new"
        old = stage / "old"
        if stage.parent == place:
            old.mkdir()
            leaving += [(path, old / path.name) for path in contents(place)]
            arriving += [(path, place / path.name) for path in new.iterdir()]
            filled.append(place / FILLING)
            continue
        if place.exists():
            _keep_mode(place, new)
            leaving.append((place, old))
        arriving.append((new, place))
    for mark in filled:
        mark.touch()
    try:
        _move_all(leaving + arriving)
    finally:
        for mark in filled:
            mark.unlink(missing_ok=True)


def _keep_mode(old: Path, new: Path) -> None:
    """What replaces a private or a shared output is as private or as shared."""
    if old.exists():
        new.chmod(stat.S_IMODE(old.stat().st_mode) | stat.S_IWUSR)


def _move_all(moves: list[Move]) -> None:
    """Rename all or, on any failure or signal, none."""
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
        return bool(test(file.read(FIRST_BYTES)))


def bytes_writer(
    target: str, ours: Callable[[bytes], object], force: bool, inputs: Iterable[str]
) -> Callable[[bytes], None]:
    """Check the place for a file now, and return the function that writes it. "-" is standard output.

    `ours` tells by its first bytes whether an existing file is one that this command writes. An empty one always is.
    """

    def pipe(data: bytes) -> None:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()

    def replaceable(path: Path) -> bool:
        return starts(path, lambda start: not start or ours(start))

    if target in STANDARD_OUTPUT:
        return pipe
    return Output(Path(target), replaceable, force, tuple(inputs)).write
