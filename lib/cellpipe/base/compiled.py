"""Loops compiled by numba, and kept in a per-user scratch folder so that only the first run on a node compiles."""

from collections.abc import Callable
from typing import Any, cast

import numba

from cellpipe.base.scratch import cache_folder

_settings: Any = numba.config
_CACHE = _settings.CACHE_DIR or cache_folder()


def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` at its first call. It releases the interpreter's lock, so threads run it in parallel."""
    others = _settings.CACHE_DIR  # numba has one setting for all packages, and reads it when a function is wrapped
    _settings.CACHE_DIR = _CACHE
    try:
        return cast(Function, numba.njit(function, cache=bool(_CACHE), nogil=True, error_model="numpy"))
    finally:
        _settings.CACHE_DIR = others
