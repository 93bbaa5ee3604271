"""A cost model: named networks over named features, and the file that holds them.

The file is a NumPy archive of plain arrays:

    cellpipe_costs      the format version
    fitted_on           a line of text
    rules.NAME          each of its `Rules`
    NETWORK#features    the names of the features that the network reads, in order
    NETWORK#0, #1, ...  its layers

Format 1 had other names for the networks, none for the features, and no rules. format1.toml supplies all three.
"""

import io
import tomllib
import zipfile
from collections.abc import Mapping, Sized
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Protocol

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.link.graph.network import Network, forward
from cellpipe.link.graph.odds import Rules
from cellpipe.link.graph.questions import NETWORKS

FORMAT_VERSION = 2
VERSION_KEY = "cellpipe_costs"


class Judge(Protocol):
    """What stages put their questions to: a cost model, or one that is being fitted."""

    @property
    def rules(self) -> Rules: ...

    def log_odds(self, name: str, rows: Sized) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class CostModel:
    """Networks by their names in `NETWORKS`, a line on what they were fitted on, and the rules for their use.

    For a network that it lacks, and without rules of its own, the shipped model stands in.

    Raises
    ------
    InputError
        If a network or a feature is unknown, or the layers do not fit them.

    Examples
    --------
    >>> nearer_is_likelier = Network(("distance_in_steps",), [np.array([[-4.0], [3.0]])])
    >>> model = CostModel({"candidates/pair": nearer_is_likelier})
    >>> CostModel.from_bytes(model.to_bytes()).network("candidates/pair").features
    ('distance_in_steps',)
    """

    networks: Mapping[str, Network]
    fitted_on: str = ""
    own_rules: Rules | None = None

    def __post_init__(self) -> None:
        for name, network in self.networks.items():
            _check(name, network)

    @property
    def rules(self) -> Rules:
        return self.own_rules or shipped_model().own_rules or Rules()

    def network(self, name: str) -> Network:
        return self.networks[name] if name in self.networks else shipped_model().networks[name]

    def log_odds(self, name: str, rows: Sized) -> np.ndarray:
        """A network's answers, with a row for each of `rows` and a column for each output."""
        network = self.network(name)
        tables = NETWORKS[name].features.tables(rows, network.features)
        return np.concatenate([forward(network.layers, table) for table in tables])

    def to_bytes(self) -> bytes:
        arrays = {VERSION_KEY: np.array(FORMAT_VERSION), "fitted_on": np.array(self.fitted_on)}
        for name, value in self.rules._asdict().items():
            arrays[f"rules.{name}"] = np.array(value)
        for name, network in self.networks.items():
            arrays[f"{name}#features"] = np.array(network.features)
            for depth, layer in enumerate(network.layers):
                arrays[f"{name}#{depth}"] = layer
        file = io.BytesIO()
        np.savez_compressed(file, allow_pickle=False, **arrays)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "CostModel":
        """Read a model of any format so far."""
        if not data.startswith(b"PK"):
            raise InputError("it is no cost model; fit-costs writes one")
        try:
            with np.load(io.BytesIO(data), allow_pickle=False) as archive:
                arrays = dict(archive) if VERSION_KEY in archive else {}
        except (zipfile.BadZipFile, ValueError) as error:
            raise InputError(f"it is damaged or cut short ({error}); copy it again, or run fit-costs") from None
        if not arrays:
            raise InputError("it is no cost model; fit-costs writes one")
        version = int(arrays[VERSION_KEY])
        if version > FORMAT_VERSION:
            raise InputError(f"it has format version {version}, past {FORMAT_VERSION}; upgrade cellpipe")
        if version == 1:
            arrays = _from_format_1(arrays)
        names = dict.fromkeys(key.partition("#")[0] for key in arrays if "#" in key)
        networks = {name: _stored_network(arrays, name) for name in names}
        rules = {name: arrays[key].item() for name in Rules._fields if (key := f"rules.{name}") in arrays}
        return cls(networks, str(arrays.get("fitted_on", "")), Rules(**rules))


@cache
def shipped_model() -> CostModel:
    """The default model."""
    return CostModel.from_bytes(files("cellpipe.link.graph").joinpath("costs.npz").read_bytes())


def is_cost_model(path: Path) -> bool:
    """Whether a file holds a cost model of any format."""
    if not (path.is_file() and zipfile.is_zipfile(path)):
        return False
    with zipfile.ZipFile(path) as archive:
        return f"{VERSION_KEY}.npy" in archive.namelist()


def _stored_network(arrays: Mapping[str, np.ndarray], name: str) -> Network:
    layers: list[np.ndarray] = []
    while (key := f"{name}#{len(layers)}") in arrays:
        layers.append(arrays[key])
    return Network(tuple(map(str, arrays.get(f"{name}#features", ()))), layers)


def _from_format_1(arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The same arrays as format 2 has them."""
    format_1 = tomllib.loads(files("cellpipe.link.graph").joinpath("format1.toml").read_text("utf-8"))
    migrated = {f"rules.{name}": np.array(value) for name, value in format_1["rules"].items()}
    for key, array in arrays.items():
        old_name, _, depth = key.partition("#")
        if network := format_1["networks"].get(old_name):
            migrated[f"{network['name']}#{depth}"] = array
            migrated[f"{network['name']}#features"] = np.array(format_1["features"][network["features"]])
        else:
            migrated[key] = array
    return migrated


def _check(name: str, network: Network) -> None:
    remedy = "upgrade cellpipe, or run fit-costs again"
    if name not in NETWORKS:
        raise InputError(f"the cost model has an unknown network {name!r}; {remedy}")
    question = NETWORKS[name]
    if unknown := set(network.features) - set(question.features.names()):
        raise InputError(f"the cost model's network {name!r} reads an unknown feature {min(unknown)!r}; {remedy}")
    width = len(network.features)
    for layer in network.layers:
        if layer.ndim != 2 or len(layer) != width + 1 or not np.isfinite(layer).all():
            raise InputError(f"the cost model's network {name!r} has a damaged layer; run fit-costs again")
        width = layer.shape[1]
    if not network.layers or width != len(question.outputs):
        raise InputError(f"the cost model's network {name!r} lacks a layer; run fit-costs again")
