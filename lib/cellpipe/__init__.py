"""Segment cells in time-lapse microscopy, link them into lineages, and measure and score the result.

Axes are (t, z, y, x) throughout. Everything loads only when it is used; docs/library.md shows how.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cellpipe.base.errors import InputError
from cellpipe.base.version import __version__

if TYPE_CHECKING:
    from cellpipe.api.files import points, read, write
    from cellpipe.api.filtering import filter_tracks
    from cellpipe.api.measuring import measure_tracks
    from cellpipe.api.scoring import evaluate
    from cellpipe.api.segmenting import find_cells
    from cellpipe.api.synthetic import degrade, simulate_cells
    from cellpipe.api.tracking import track

_MODULE_OF = {
    "degrade": "synthetic",
    "evaluate": "scoring",
    "filter_tracks": "filtering",
    "find_cells": "segmenting",
    "measure_tracks": "measuring",
    "points": "files",
    "read": "files",
    "simulate_cells": "synthetic",
    "track": "tracking",
    "write": "files",
}

__all__ = [
    "InputError",
    "__version__",
    "degrade",
    "evaluate",
    "filter_tracks",
    "find_cells",
    "measure_tracks",
    "points",
    "read",
    "simulate_cells",
    "track",
    "write",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'cellpipe' has no attribute {name!r}")
    return getattr(import_module(f"cellpipe.api.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
