"""Link cells in time-lapse microscopy into lineages, repair their masks and score the result.

Axes are (t, z, y, x) throughout. Everything loads only when it is used; docs/library.md shows how.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cellpipe.base.errors import InputError
from cellpipe.base.version import __version__

if TYPE_CHECKING:
    from cellpipe.api import evaluate, find_cells, points, read, track, write

__all__ = ["InputError", "__version__", "evaluate", "find_cells", "points", "read", "track", "write"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'cellpipe' has no attribute {name!r}")
    return getattr(import_module("cellpipe.api"), name)
