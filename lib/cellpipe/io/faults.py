"""Turning what goes wrong in a reader into one line that names the file."""

import struct
import traceback
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from cellpipe.base.errors import InputError

_OF_BAD_DATA = (ValueError, KeyError, EOFError, OSError, SyntaxError, struct.error, zlib.error)
"""What parsing raises on bad data, wherever it happens. XML's parser raises a SyntaxError."""

_DECODERS = {
    *("tifffile", "imagecodecs", "PIL", "nd2", "czifile", "liffile"),
    *("zarr", "numcodecs", "zipfile", "tarfile", "csv"),
}
"""Libraries that meet the bytes of a damaged file, and may then raise anything."""


class SeriesNeeded(InputError):
    """A file holds several series, with these `names`, and none was chosen."""

    def __init__(self, message: str, names: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.names = names


class AxesNeeded(InputError):
    """Neither the file nor the user has said which axis is which."""


class NotMasks(InputError):
    """An input that should hold masks holds images."""


@contextmanager
def blame(name: str) -> Iterator[None]:
    """Put `name` before the message of an input error, and turn a decoder's failure into one.

    A mistake in our own code is left as it is, with its traceback, and so is an error of the operating system.

    Examples
    --------
    >>> with blame("movie.tif"):
    ...     raise InputError("it is empty")
    Traceback (most recent call last):
    cellpipe.base.errors.InputError: movie.tif: it is empty
    """
    try:
        yield
    except InputError as error:
        if not str(error).startswith((f"{name}:", f"{name}, frame")):
            error.args = (f"{name}: {error}",)
        raise
    except Exception as error:
        if not _shows_damage(error):
            raise
        cause = f"{type(error).__name__}: {error}"
        raise InputError(
            f"{name}: cannot be read, so it may be damaged or cut short ({cause}); copy it again"
        ) from error


def _shows_damage(error: Exception) -> bool:
    if isinstance(error, MemoryError | ImportError | NameError) or (isinstance(error, OSError) and error.errno):
        return False
    modules = [frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(error.__traceback__)]
    packages = {module.partition(".")[0].lstrip("_") for module in [*modules, type(error).__module__]}
    return isinstance(error, _OF_BAD_DATA) or bool(packages & _DECODERS)
