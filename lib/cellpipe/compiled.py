"""Loops compiled by numba, and kept in a per-user scratch folder so that only the first run on a node compiles."""

import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def _private_folder() -> str:
    """The cache holds code, so it is used only if nobody else can write to it."""
    with suppress(OSError):
        folder = Path(tempfile.gettempdir(), f"cellpipe-{os.getuid()}")
        folder.mkdir(0o700, exist_ok=True)
        if (status := folder.lstat()).st_uid == os.getuid() and not status.st_mode & 0o022:
            return str(folder)
    return ""


_settings: Any = numba.config
_CACHE = _settings.CACHE_DIR or _private_folder()


def compiled(function: Function) -> Function:
    """Compile `function` at its first call. It releases the interpreter's lock, so threads run it in parallel."""
    others, _settings.CACHE_DIR = _settings.CACHE_DIR, _CACHE
    try:
        return cast(Function, numba.njit(function, cache=bool(_CACHE), nogil=True, error_model="numpy"))
    finally:
        _settings.CACHE_DIR = others
