"""Models and checkpoints as bytes: tensors and plain values, which load without running any code."""

import io
import pickle
import warnings
from dataclasses import asdict
from typing import Any, TypeVar

import torch

from cellpipe.base.errors import InputError
from cellpipe.base.version import __version__
from cellpipe.nets.network import Network
from cellpipe.nets.spec import Spec

FORMAT_VERSION = 1

Kind = TypeVar("Kind", bound=Network)


def to_bytes(network: Network, **more: Any) -> bytes:
    weights = {name: tensor.cpu() for name, tensor in network.state_dict().items()}
    record = {"format_version": FORMAT_VERSION, "written_by": __version__, "method": network.name}
    torch.save(
        {"cellpipe_model": record, "spec": asdict(network.spec), "weights": weights, **more}, file := io.BytesIO()
    )
    return file.getvalue()


def from_bytes(data: bytes, kind: type[Kind]) -> tuple[Kind, dict[str, Any]]:
    """The network, on the CPU, and all that was stored."""
    try:
        with warnings.catch_warnings(action="ignore"):
            stored = torch.load(io.BytesIO(data), "cpu", weights_only=True)
        version, method = (stored["cellpipe_model"][key] for key in ("format_version", "method"))
    except (pickle.UnpicklingError, RuntimeError, EOFError, LookupError, TypeError, ValueError):
        raise InputError(f"it is no model from {kind.name}-train, or it is cut short") from None
    if version > FORMAT_VERSION:
        raise InputError(f"it has format version {version}, past {FORMAT_VERSION}; upgrade cellpipe")
    if method != kind.name:
        raise InputError(f"it is a model for {method}-predict; give one from {kind.name}-train")
    network = kind(Spec(**stored["spec"]))
    network.load_state_dict(stored["weights"])
    return network, stored
