"""Writes CZI files for the tests. Zeiss's own library has no build for our Python."""

import struct
from pathlib import Path

import imagecodecs
import numpy as np

HEADER_BYTES = 512
GREY_16, BLUE_GREEN_RED = 1, 3  # pixel types
PLAIN, ZSTD = 0, 5  # compressions


def segment(kind, data):
    return struct.pack("<16sqq", kind, len(data), len(data)) + data


def directory_entry(pixels, start, position, part, compression):
    sizes = {"Y": pixels.shape[0], "X": pixels.shape[1]}
    pixel_type = GREY_16 if pixels.ndim == 2 else BLUE_GREEN_RED
    entry = struct.pack("<2siqii6xi", b"DV", pixel_type, position, part, compression, len(start))
    for axis, first in start.items():
        entry += struct.pack("<4siifi", axis.encode(), first, sizes.get(axis, 1), 0, sizes.get(axis, 1))
    return entry


def metadata(scenes):
    names = "".join(f'<Scene Index="{index}" Name="B{index + 2}"/>' for index in range(scenes))
    distances = "".join(f'<Distance Id="{axis}"><Value>5e-7</Value></Distance>' for axis in "XY")
    xml = (
        "<ImageDocument><Metadata><Information><Image><Dimensions>"
        "<T><Positions><Interval><Start>0</Start><Increment>120</Increment></Interval></Positions></T>"
        f'<S><Scenes>{names}</Scenes></S><Channels><Channel Name="DAPI"/><Channel Name="GFP"/></Channels>'
        f"</Dimensions></Image></Information><Scaling><Items>{distances}</Items></Scaling></Metadata></ImageDocument>"
    ).encode()
    return struct.pack("<ii248x", len(xml), 0) + xml


def write_czi(path, scenes, skipped=(), compressed=False, tiles=1, frames_per_file=None):
    """Scenes of shape (t, c, y, x) in 16 bits, or (t, c, y, x, 3) in 8 bits of blue, green and red."""
    body = bytearray(segment(b"ZISRAWFILE", bytes(HEADER_BYTES)))
    entries = []
    for scene, t, c in np.ndindex(scenes.shape[:3]):
        if (scene, t, c) in skipped:
            continue
        left = 1000 * scene
        for number, tile in enumerate(np.array_split(scenes[scene, t, c], tiles, axis=1)):
            start = {"X": left, "Y": 7, "Z": 0, "C": c, "T": t, "S": scene, "M": number}
            part = t // frames_per_file if frames_per_file else 0
            entries.append(directory_entry(tile, start, len(body), part, ZSTD if compressed else PLAIN))
            data = imagecodecs.zstd_encode(tile.tobytes()) if compressed else tile.tobytes()
            head = struct.pack("<iiq", 0, 0, len(data)) + entries[-1]
            body += segment(b"ZISRAWSUBBLOCK", head.ljust(256, b"\0") + data)
            left += tile.shape[1]
    metadata_position = len(body)
    body += segment(b"ZISRAWMETADATA", metadata(len(scenes)))
    directory_position = len(body)
    body += segment(b"ZISRAWDIRECTORY", struct.pack("<i124x", len(entries)) + b"".join(entries))
    struct.pack_into("<ii8x32xiqq", body, 32, 1, 0, 0, directory_position, metadata_position)
    Path(path).write_bytes(body)
