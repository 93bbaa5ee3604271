"""Outputs that appear whole or not at all, and replace only what they may."""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from cellpipe import InputError
from cellpipe.io.tree import Members

STANDARD_OUTPUT = ("-", "/dev/stdout")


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
        self._check()
        above = next(folder for folder in self.path.resolve().parents if folder.exists())
        if not (above.is_dir() and os.access(above, os.W_OK)):
            raise InputError(f"{self.path}: {above} is no folder that can be written to; choose another output")

    def _check(self) -> bool:
        """Whether something stands in the way, which may be replaced."""
        path = self.path.resolve()
        if not path.exists() or (path.is_dir() and not any(path.iterdir())):
            return False
        for given in (Path(name).resolve() for name in self.inputs if name != "-"):
            if given.is_relative_to(path) or path.is_relative_to(given):
                raise InputError(f"{self.path}: is an input of this command; choose another output")
        if not ((path.is_dir() or path.is_file()) and self.replaceable(path)):
            raise InputError(f"{self.path}: exists, and holds what this command does not write; choose another output")
        if not self.force:
            raise InputError(f"{self.path}: exists; add --force to replace it")
        return True

    @contextmanager
    def staged(self) -> Iterator[Path]:
        """A hidden path beside the output, which takes its place if the block ends without an error."""
        path = self.path.resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        stage = Path(tempfile.mkdtemp(prefix=f".{path.name[:64]}.", suffix=".partial", dir=path.parent))
        new, old = stage / "new", stage / "old"
        try:
            yield new
            # Of two jobs that make one folder, the later then fails to rename its own.
            if (self._check() or new.is_file()) and path.is_dir():
                path.rename(old)
            new.replace(path)
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self.path)) from None
        finally:
            if old.exists() and not path.exists():
                old.rename(path)
            shutil.rmtree(stage, ignore_errors=True)

    def write(self, data: bytes) -> None:
        with self.staged() as path:
            path.write_bytes(data)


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
