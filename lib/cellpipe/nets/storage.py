"""Models and checkpoints as bytes: tensors and plain values, which load without running any code."""

import io
import pickle
import warnings
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

import torch

from cellpipe.base.errors import InputError
from cellpipe.base.version import __version__
from cellpipe.io.atomic import starts
from cellpipe.io.source import blame
from cellpipe.nets.distance import DistanceNet
from cellpipe.nets.embedtrack import EmbedTrack
from cellpipe.nets.network import Network
from cellpipe.nets.spec import Spec

FORMAT_VERSION = 2  # version 1 lacks `Spec.voxel_shapes`, which is then unknown
RECORD = "cellpipe_model"  # the key of the format's version and the method's name
NETWORKS: dict[str, type[Network]] = {kind.name: kind for kind in (DistanceNet, EmbedTrack)}


def network_class(method: str) -> type[Network]:
    """The network of the commands METHOD-train and METHOD-predict."""
    if method not in NETWORKS:
        raise InputError(f"there is no network {method!r}; choose from {', '.join(NETWORKS)}")
    return NETWORKS[method]


def is_stored(path: Path) -> bool:
    """Whether a file holds what `packed` gives."""
    return starts(path, lambda start: RECORD.encode() in start)


def packed(method: str, contents: dict[str, Any]) -> bytes:
    """Tensors and plain values, under a record of the format and the method."""
    record = {"format_version": FORMAT_VERSION, "written_by": __version__, "method": method}
    file = io.BytesIO()
    torch.save({RECORD: record, **contents}, file)
    return file.getvalue()


def unpacked(data: bytes, method: str | None = None) -> dict[str, Any]:
    """What was `packed`, on the CPU. If a `method` is given, the file of another is refused."""
    trainer = f"{method}-train" if method in NETWORKS else "a training of cellpipe"
    try:
        with warnings.catch_warnings(action="ignore"):
            stored = torch.load(io.BytesIO(data), "cpu", weights_only=True)
        version = stored[RECORD]["format_version"]
        stored_method = stored[RECORD]["method"]
    except (pickle.UnpicklingError, RuntimeError, EOFError, LookupError, TypeError, ValueError):
        raise InputError(f"it is no model from {trainer}, or it is cut short") from None
    if version > FORMAT_VERSION:
        raise InputError(f"it has format version {version}, past {FORMAT_VERSION}; upgrade cellpipe")
    if method not in (None, stored_method):
        raise InputError(f"it is a model for {stored_method}-predict; give one from {trainer}")
    return stored


def contents_of(network: Network) -> dict[str, Any]:
    """All that it takes to make the network again."""
    weights = {name: tensor.cpu() for name, tensor in network.state_dict().items()}
    return {"spec": asdict(network.spec), "weights": weights}


def network_of(stored: dict[str, Any]) -> Network:
    """The network in an `unpacked` model or checkpoint."""
    network = network_class(stored[RECORD]["method"])(Spec(**stored["spec"]))
    network.load_state_dict(stored["weights"])
    return network


def to_bytes(network: Network) -> bytes:
    """The contents of a model's file."""
    return packed(network.name, contents_of(network))


def load(path: str | PathLike, method: str | None = None) -> Network:
    """The network in a model's file, on the CPU. If a `method` is given, the model of another is refused."""
    if not Path(path).is_file():
        raise InputError(f"{path}: no such file; check the model's path")
    data = Path(path).read_bytes()
    with blame(str(path)):
        return network_of(unpacked(data, method))
