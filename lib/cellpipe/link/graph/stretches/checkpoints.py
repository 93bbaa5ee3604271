"""The finished stretches of a job, kept so that it can go on after it was killed."""

import hashlib
import os
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.base.scratch import cache_folder
from cellpipe.base.version import __version__

Arrays = dict[str, np.ndarray]

SUFFIX = ".stretch"
NAME_KEPT = 64  # characters of an output's name in that of the folder beside it


def fingerprint(parts: Iterable[object]) -> str:
    """A name for work that depends on just these arrays, bytes and values that can be printed."""
    digest = hashlib.sha256(__version__.encode())
    for part in parts:
        if isinstance(part, np.ndarray):
            digest.update(f"{part.dtype}{part.shape}".encode())
            digest.update(np.ascontiguousarray(part).reshape(-1).view(np.uint8).data)
        else:
            digest.update(part if isinstance(part, bytes) else repr(part).encode())
    return digest.hexdigest()[:32]


class Checkpoints:
    """Files of arrays in a folder, each named by the `fingerprint` of all that went into it.

    So a job with other masks or options takes none of them for its own. Without a folder, nothing is kept.

    Attributes
    ----------
    resumed
        The number of files that this job has taken over.
    """

    def __init__(self, folder: str | os.PathLike | None = None) -> None:
        self.folder = None if folder is None else Path(folder)
        self.resumed = 0
        self._used: set[Path] = set()
        self._is_ours = False

    @classmethod
    def for_output(cls, output: str) -> "Checkpoints":
        """In a hidden folder beside an output, or among this user's caches for a pipe or a closed folder."""
        place = Path(output).resolve()
        if output in ("-", "/dev/stdout") or (place.parent.exists() and not os.access(place.parent, os.W_OK)):
            return cls(cache_folder() or None)
        checkpoints = cls(place.with_name(f".{place.name[:NAME_KEPT]}.stretches"))
        checkpoints._is_ours = True
        return checkpoints

    def has(self, name: str) -> bool:
        return self.folder is not None and (self.folder / f"{name}{SUFFIX}").is_file()

    def load(self, name: str) -> Arrays | None:
        """The arrays of this name; None if there are none, or they are damaged."""
        if self.folder is None:
            return None
        path = self.folder / f"{name}{SUFFIX}"
        try:
            with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
                arrays = dict(archive)
        except (OSError, EOFError, ValueError, zipfile.BadZipFile):
            return None
        self._used.add(path)
        self.resumed += 1
        return arrays

    def save(self, name: str, arrays: Arrays) -> None:
        """A file that a kill cuts short fails its checksums, and counts as none."""
        if self.folder is None:
            return
        path = self.folder / f"{name}{SUFFIX}"
        self._used.add(path)
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with path.open("wb") as file:
                np.savez(file, allow_pickle=False, **arrays)
        except OSError as error:
            raise InputError(f"{self.folder}: {error.strerror}; name another folder with --checkpoints") from None

    def clear(self) -> None:
        """Delete this job's files, once its result is safe. A folder beside the output goes with all that it holds."""
        if self._is_ours and self.folder is not None:
            self._used.update(self.folder.glob(f"*{SUFFIX}"))
        for path in self._used:
            path.unlink(missing_ok=True)
        if self._is_ours and self.folder is not None:
            with suppress(OSError):
                self.folder.rmdir()
