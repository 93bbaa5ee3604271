"""The label array of our store, which a viewer may have edited since we wrote it."""

import json
import math
import zlib
from collections.abc import Iterator
from dataclasses import replace

import imagecodecs
import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.io import store, units, zarr_members
from cellpipe.io.axes import Layout
from cellpipe.io.zarr_members import METADATA, Checked, Document
from cellpipe.model import Grid

_ENCODING = ("data_type", "chunk_grid", "chunk_key_encoding", "fill_value")  # and the codecs


def calibrated_by(ome: Document, recorded: Grid) -> Grid:
    """The recorded grid, with the spacing and the interval of the OME metadata if another program changed those."""
    multiscale = ome["multiscales"][0]
    if _calibration(multiscale) == _calibration(store.multiscale(recorded)):
        return recorded
    time, *space = _calibration(multiscale)
    grid = replace(recorded, interval=units.seconds(*time))
    if space == _calibration(store.multiscale(recorded))[1:]:
        return grid
    axes = recorded.axes.upper()
    stated = Layout(axes, recorded.shape).grid(dict(zip(axes, space)))
    return grid.with_spacing(stated.spacing, stated.unit)


def _calibration(multiscale: Document) -> list[tuple[float, str | None]]:
    """Each axis's step and its unit."""
    scale = np.ones(len(multiscale["axes"]))
    for owner in (multiscale["datasets"][0], multiscale):
        for transformation in owner.get("coordinateTransformations") or []:
            scale *= transformation.get("scale", 1)
    return [(float(step), axis.get("unit")) for step, axis in zip(scale, multiscale["axes"])]


class StoredLabels:
    """Gives the frames, and notes which chunks are no longer as we wrote them.

    Attributes
    ----------
    grid
        With any frames that were appended.
    remedy
        What to tell a user whose edits cannot be told from damage.
    """

    def __init__(self, files: Checked, recorded: Grid, remedy: str) -> None:
        about = files.document(f"{store.LABELS}/{METADATA}")
        self.files = files
        self.remedy = remedy
        self.depth = about["chunk_grid"]["configuration"]["chunk_shape"][1]
        expected = json.loads(store.labels_metadata(recorded, self.depth)[1])
        frames, *shape = about["shape"]
        if tuple(shape) != recorded.shape or frames < recorded.frames:
            raise InputError(
                f"its labels were resized from {expected['shape']} to {about['shape']}, so its lineage no longer fits; "
                f"give STORE/{store.LABELS} for the masks alone"
            )
        if any(about[key] != expected[key] for key in _ENCODING) or _codecs(about) != _codecs(expected):
            raise InputError(f"its labels were saved anew by another program; {remedy}")
        numbers = recorded.numbers
        self.written_frames = recorded.frames
        self.grid = replace(recorded, numbers=range(numbers.start, numbers.start + frames * numbers.step, numbers.step))
        self._changed: dict[tuple[int, str], bool] = {}  # by frame and chunk: whether an editor surely did it

    def slabs(self, t: int) -> Iterator[np.ndarray]:
        layers, *layer_shape = self.grid.shape
        for first in range(0, layers, self.depth):
            name = zarr_members.chunk_name(store.LABELS, (t, first // self.depth), self.grid.ndim + 1)
            yield self._pixels(t, name).reshape(self.depth, *layer_shape)[: layers - first]

    def were_edited(self) -> bool:
        """Once all frames are read: whether any was edited or appended. Refuses changes that may well be damage."""
        if self._changed and not any(self._changed.values()):
            t, name = min(self._changed)
            raise InputError(f"frame {self.grid.numbers[t]}: the chunk {name} was damaged or edited; {self.remedy}")
        return bool(self._changed) or self.grid.frames > self.written_frames

    def _pixels(self, t: int, name: str) -> np.ndarray:
        size = self.depth * math.prod(self.grid.shape[1:])
        data = self.files.get(name)
        if data is None and t >= self.written_frames:
            return np.zeros(size, np.uint32)
        if data is None:  # Zarr also deletes a chunk in which everything was erased
            raise InputError(f"the chunk {name} is missing; copy the store again or, {self.remedy}")
        if self.files.is_as_written(name, data):
            return zarr_members.decompressed(data, "uint32")
        try:
            pixels = zarr_members.decompressed(data, "uint32")
        except (imagecodecs.ZstdError, ValueError):
            pixels = np.zeros(0)
        if pixels.size != size:
            raise InputError(f"the chunk {name} is damaged; copy or write the store again")
        if t < self.written_frames:
            self._changed[t, name] = self._is_an_editors(name, data)
        return pixels

    def _is_an_editors(self, name: str, data: bytes) -> bool:
        """Damage that still decodes leaves a chunk's length as it was, or puts one chunk in another's place."""
        written_length = self.files.manifest.get("bytes", {}).get(name, len(data))
        return len(data) != written_length and zlib.crc32(data) not in self.files.checksums.values()


def _codecs(about: Document) -> list[str]:
    return [codec["name"] for codec in about["codecs"]]
