"""Segment cells in time-lapse microscopy, link them into lineages, and measure and score the result.

Axes are (t, z, y, x) throughout. Everything loads only when it is used; docs/library.md shows how.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cellpipe.base.errors import InputError
from cellpipe.base.version import __version__

if TYPE_CHECKING:
    from cellpipe.api.cells import segment_cells as segment_cells
    from cellpipe.api.cells import train_cells as train_cells
    from cellpipe.api.checking import check_tracks as check_tracks
    from cellpipe.api.files import points as points
    from cellpipe.api.files import read as read
    from cellpipe.api.files import write as write
    from cellpipe.api.filtering import filter_tracks as filter_tracks
    from cellpipe.api.fitting import fit_costs as fit_costs
    from cellpipe.api.measuring import measure_tracks as measure_tracks
    from cellpipe.api.networks import predict as predict
    from cellpipe.api.networks import train_network as train_network
    from cellpipe.api.reporting import report_tracks as report_tracks
    from cellpipe.api.scoring import evaluate as evaluate
    from cellpipe.api.segmenting import find_cells as find_cells
    from cellpipe.api.synthetic import degrade as degrade
    from cellpipe.api.synthetic import simulate_cells as simulate_cells
    from cellpipe.api.tracking import track as track
    from cellpipe.api.tuning import sweep_errors as sweep_errors
    from cellpipe.api.tuning import tune_params as tune_params

_MODULE_OF = {
    "check_tracks": "checking",
    "degrade": "synthetic",
    "evaluate": "scoring",
    "filter_tracks": "filtering",
    "find_cells": "segmenting",
    "fit_costs": "fitting",
    "measure_tracks": "measuring",
    "points": "files",
    "predict": "networks",
    "read": "files",
    "report_tracks": "reporting",
    "segment_cells": "cells",
    "simulate_cells": "synthetic",
    "sweep_errors": "tuning",
    "track": "tracking",
    "train_cells": "cells",
    "train_network": "networks",
    "tune_params": "tuning",
    "write": "files",
}

__all__ = ["InputError", "__version__", *_MODULE_OF]


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'cellpipe' has no attribute {name!r}")
    return getattr(import_module(f"cellpipe.api.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
