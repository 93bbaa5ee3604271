"""Zarr groups and arrays as plain files, with a manifest of their checksums.

The zarr library is not used: the same bytes then make a folder or a stream, and no stage of a pipe pays for its import.
"""

import json
import zlib
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import imagecodecs
import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.io.tree import Tree

METADATA = "zarr.json"
MANIFEST = f"manifest/{METADATA}"  # a group, so that Zarr readers find no stray file
ZSTD_LEVEL = 1

Member = tuple[str, bytes]
Document = dict[str, Any]


def group(folder: str, attributes: Document) -> Member:
    """A group's metadata. Its `folder` ends in a slash, or is "" for the root."""
    return folder + METADATA, as_json({"zarr_format": 3, "node_type": "group", "attributes": attributes})


def array(path: str, shape: tuple[int, ...], chunk_shape: tuple[int, ...], dtype: np.dtype, **more: Any) -> Member:
    """An array's metadata."""
    document = {
        "zarr_format": 3,
        "node_type": "array",
        "shape": shape,
        "data_type": dtype.name,
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": chunk_shape}},
        "chunk_key_encoding": {"name": "default", "configuration": {"separator": "/"}},
        "fill_value": dtype.type(0).item(),
        "codecs": [
            {"name": "bytes", "configuration": {"endian": "little"}},
            {"name": "zstd", "configuration": {"level": ZSTD_LEVEL, "checksum": False}},
        ],
    }
    return f"{path}/{METADATA}", as_json(document | more)


def table(path: str, values: np.ndarray) -> Iterator[Member]:
    """An array in one chunk."""
    yield array(path, values.shape, (max(1, len(values)), *values.shape[1:]), values.dtype)
    if len(values):
        yield chunk_name(path, (), values.ndim), compressed(values)


def with_manifest(members: Iterable[Member]) -> Iterator[Member]:
    """The members, and last a manifest with the CRC-32 and the length of every chunk."""
    checksums = {}
    lengths = {}
    for name, data in members:
        if not name.endswith(METADATA):
            checksums[name] = zlib.crc32(data)
            lengths[name] = len(data)
        yield name, data
    yield group("manifest/", {"crc32": checksums, "bytes": lengths})


def as_json(document: Document) -> bytes:
    return json.dumps(document, indent=1).encode()


def chunk_name(path: str, index: tuple[int, ...], ndim: int) -> str:
    """The file of the chunk with this `index` along the first axes, and 0 along the others."""
    whole_index = index + (0,) * (ndim - len(index))
    return "/".join([path, "c", *map(str, whole_index)])


def compressed(values: np.ndarray) -> bytes:
    data: Any = np.ascontiguousarray(values, values.dtype.newbyteorder("<"))
    return bytes(imagecodecs.zstd_encode(data, level=ZSTD_LEVEL))


def decompressed(data: bytes, dtype: str) -> np.ndarray:
    return np.frombuffer(imagecodecs.zstd_decode(data), np.dtype(dtype).newbyteorder("<"))


class Checked:
    """Reads what `with_manifest` wrote. Zarr takes a missing chunk for a blank one; this refuses it."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree

    @cached_property
    def manifest(self) -> Document:
        return self.document(MANIFEST)["attributes"]

    @property
    def checksums(self) -> dict[str, int]:
        return self.manifest["crc32"]

    def get(self, name: str) -> bytes | None:
        """A file's bytes, unchecked; None if it is absent."""
        try:
            return self.tree.read(name)
        except (FileNotFoundError, NotADirectoryError, KeyError):
            return None

    def document(self, name: str) -> Document:
        data = self.get(name)
        if data is None:
            raise InputError(f"it is incomplete, as {name} is missing; run the tool that made it again")
        return json.loads(data)

    def is_as_written(self, name: str, data: bytes) -> bool:
        return zlib.crc32(data) == self.checksums.get(name)

    def table(self, path: str) -> np.ndarray:
        """What `table` wrote."""
        about = self.document(f"{path}/{METADATA}")
        shape = about["shape"]
        if shape[0] == 0:
            return np.zeros(shape, about["data_type"])
        name = chunk_name(path, (), len(shape))
        data = self.get(name)
        if data is None or not self.is_as_written(name, data):
            fault = "is missing" if data is None else "was damaged or edited"
            raise InputError(f"the chunk {name} {fault}; copy or write the store again")
        return decompressed(data, about["data_type"]).reshape(shape)
