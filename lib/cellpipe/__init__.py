"""Link cells in time-lapse microscopy into lineages, repair their masks and score the result.

Axes are (t, z, y, x) throughout. Everything loads only when it is used; docs/library.md shows how.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cellpipe.api import evaluate, find_cells, points, read, track, write

__version__ = "0.1.0"
__all__ = ["InputError", "evaluate", "find_cells", "points", "read", "track", "write"]


class InputError(ValueError):
    """A fault in what the user gave. The message is one line with the cause and the remedy."""


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'cellpipe' has no attribute {name!r}")
    return getattr(import_module("cellpipe.api"), name)
