"""The network's file, and running it on the CPU through ONNX Runtime."""

import os
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from pathlib import Path

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.io.source import blame

FORMAT_KEY = "cellpipe_cells_format"  # in the ONNX file's metadata
FORMAT_VERSION = 1
LARGEST_FILE = 1 << 26  # bytes; ours have an eighth of that

Network = Callable[[np.ndarray], np.ndarray]
"""Gives the raw `MAPS` for the channels of `INPUTS`, both as (channel, y, x)."""


class CellModel:
    """A `Network` from the bytes of its ONNX file. Each call uses one core, and threads may call it at once."""

    def __init__(self, data: bytes) -> None:
        # Unless told so before it loads, ONNX Runtime reports its use to its makers, and keeps an identifier in $HOME.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime
        from onnxruntime.capi import onnxruntime_pybind11_state as failures

        onnxruntime.disable_telemetry_events()  # in case the caller's program has loaded it already
        self.data = data
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4  # errors are raised, so they need not be printed too
        try:
            self._session = onnxruntime.InferenceSession(data, options, providers=["CPUExecutionProvider"])
            version = int(self._session.get_modelmeta().custom_metadata_map[FORMAT_KEY])
        except (failures.InvalidProtobuf, failures.InvalidArgument, failures.InvalidGraph, failures.Fail, KeyError):
            raise InputError(
                "it is no model from train-cells, or it is cut short; "
                "one from distance-train or embedtrack-train needs that network's own command"
            ) from None
        if version > FORMAT_VERSION:
            raise InputError(f"it has format version {version}, past {FORMAT_VERSION}; upgrade cellpipe")

    def __call__(self, channels: np.ndarray) -> np.ndarray:
        return self._session.run(None, {"channels": channels[None]})[0][0]

    def __reduce__(self) -> tuple:
        """A cluster's workers have the shipped model already."""
        return (shipped_model, ()) if self is shipped_model() else (CellModel, (self.data,))


def load_model(path: Path | None) -> CellModel:
    """The model in a file, or else the shipped one."""
    if path is None:
        return shipped_model()
    if not path.is_file():
        raise InputError(f"{path}: no such file; check the model's path")
    with blame(str(path)):
        return CellModel(path.read_bytes())


def is_model(path: Path) -> bool:
    """Whether a file is one of our models. ONNX keeps the metadata at the end."""
    return path.is_file() and path.stat().st_size < LARGEST_FILE and FORMAT_KEY.encode() in path.read_bytes()[-1000:]


@cache
def shipped_model() -> CellModel:
    return CellModel(files("cellpipe.segment.cells").joinpath("cells.onnx").read_bytes())
