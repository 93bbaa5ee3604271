"""Small fully connected networks: what they are asked, how they answer, and the file that holds them."""

import io
import re
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.model import Objects

FORMAT_VERSION = 1
_CHUNK = 4096
USUAL_ERRORS = 0.04
SURE = 9.0  # log-odds are cut off here

Result = TypeVar("Result")


Block = np.ndarray | Callable[[slice], np.ndarray]
"""One or more columns of features; a function makes them for a few rows at a time, to save memory."""


def picked(values: np.ndarray, index: np.ndarray) -> Block:
    """``values[index]``, made on demand."""
    return lambda rows: values.take(index[rows], axis=0)


@dataclass(frozen=True, eq=False)
class Question:
    """Features for the network called `name`; the first block is an array. `ids` are indices into `objects`."""

    name: str
    blocks: Sequence[Block]
    ids: tuple[np.ndarray, ...]
    objects: Objects

    def features(self) -> Iterator[np.ndarray]:
        """The rows, a few thousand at a time."""
        for start in range(0, max(len(self.blocks[0]), 1), _CHUNK):  # type: ignore[arg-type]
            rows = slice(start, start + _CHUNK)
            yield table(*(block(rows) if callable(block) else block[rows] for block in self.blocks))


Asking = Generator[Question, np.ndarray, Result]
"""A computation that yields questions and is sent their log-odds. Tracking answers them, and fitting learns to."""


def table(*blocks: np.ndarray) -> np.ndarray:
    """Columns and blocks of columns side by side, in single precision."""
    return np.concatenate([block[:, None] if block.ndim == 1 else block for block in blocks], axis=1, dtype=np.float32)


def chance(logit: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-logit))


def rarity(logit: np.ndarray, objects: int) -> float:
    """What to add to the log-odds of a kind of segmentation error, given how rare it seems among a movie's objects.

    The networks learned from movies with `USUAL_ERRORS` for each object. This finds the lower rate that agrees with
    its own posteriors (Saerens et al., Neural Computation 2002), so that good masks get the benefit of the doubt.
    """
    shift = 0.0
    for _ in range(10):
        shift = min(0.0, float(np.log((chance(logit + shift).sum() + 0.5) / (USUAL_ERRORS * objects))))
    return shift


def run(layers: list[np.ndarray], features: np.ndarray) -> np.ndarray:
    """Log-odds, one column for each output. A layer's last row is its bias, and ReLU lies between layers."""
    answer = np.empty((len(features), layers[-1].shape[1]), np.float32)
    for start in range(0, len(features), _CHUNK):
        values = features[start : start + _CHUNK]
        for depth, layer in enumerate(layers):
            values = (np.maximum(values, 0, out=values) if depth else values) @ layer[:-1]
            values += layer[-1]
        answer[start : start + _CHUNK] = values
    return np.clip(answer, -SURE, SURE, out=answer)


@dataclass(frozen=True, eq=False)
class CostModel:
    """A network for each question, and a line on what they were fitted on."""

    networks: dict[str, list[np.ndarray]]
    fitted_on: str = ""

    def answer(self, asking: Asking[Result]) -> Result:
        try:
            question = next(asking)
            while True:
                logits = np.concatenate([self._run(question.name, features) for features in question.features()])
                del question
                question = asking.send(logits)
        except StopIteration as finished:
            return finished.value

    def _run(self, name: str, features: np.ndarray) -> np.ndarray:
        if name not in self.networks or len(self.networks[name][0]) != features.shape[1] + 1:
            raise InputError(f"the cost model has no network that fits {name!r}; run fit-costs again")
        return run(self.networks[name], features)

    def to_bytes(self) -> bytes:
        """A NumPy archive of plain arrays."""
        arrays = {f"{name}#{i}": layer for name, layers in self.networks.items() for i, layer in enumerate(layers)}
        file = io.BytesIO()
        np.savez_compressed(file, allow_pickle=False, cellpipe_costs=FORMAT_VERSION, fitted_on=self.fitted_on, **arrays)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "CostModel":
        archive = np.load(io.BytesIO(data), allow_pickle=False) if data.startswith(b"PK") else {}
        if "cellpipe_costs" not in archive:
            raise InputError("it is no cost model; fit-costs writes one")
        if (version := int(archive["cellpipe_costs"])) > FORMAT_VERSION:
            raise InputError(f"it has format version {version}, past {FORMAT_VERSION}; upgrade cellpipe")
        networks: dict[str, list[np.ndarray]] = {}
        for key in archive:
            if match := re.fullmatch(r"(.+)#\d+", key):
                networks.setdefault(match[1], []).append(archive[key])
        return cls(networks, str(archive["fitted_on"]))
