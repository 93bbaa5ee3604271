"""One frame's file, from its bytes: TIFF, PNG or JPEG."""

import io
import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import imagecodecs
import numpy as np
import tifffile

from cellpipe.base.errors import InputError
from cellpipe.io import tiff
from cellpipe.io.faults import NotMasks
from cellpipe.io.reading import Reading
from cellpipe.io.recording import Facts, Recording, Series
from cellpipe.io.tiff_metadata import facts_of

_PNG = b"\x89PNG"
_JPEG = b"\xff\xd8"
_PNG_WITH_PALETTE = 3  # the colour type, in byte 25 of the file
_PLAIN_COMPRESSIONS = (1, 5, 8, 32_773, 32_946)  # none, LZW, Deflate, PackBits and Deflate's older number


class Picture(NamedTuple):
    """What a file holds, and how to decode it and the files like it.

    Attributes
    ----------
    notes
        If we wrote it, what we noted beyond the standard metadata; else None.
    """

    axes: str
    shape: tuple[int, ...]
    decode: Callable[[bytes], np.ndarray]
    facts: Facts = Facts()
    notes: dict[str, Any] | None = None

    def pixels(self, data: bytes, like: str) -> np.ndarray:
        """The pixels of a file that must be of this shape, as the frame called `like` is."""
        pixels = self.decode(data)
        if pixels.size != math.prod(self.shape) or _last_long_axis(pixels.shape) != _last_long_axis(self.shape):
            raise InputError(f"its shape is {pixels.shape}, not {self.shape} as in {like}; one is cut short or foreign")
        return pixels.reshape(self.shape)


def _last_long_axis(shape: tuple[int, ...]) -> list[int]:
    return [size for size in shape if size > 1][-1:]


def inspect(data: bytes, reading: Reading) -> Picture:
    """What a file holds. Grey that was saved as three equal colours is one channel, unless a channel was chosen."""
    if data.startswith((_PNG, _JPEG)):
        if reading.masks and data.startswith(_JPEG):
            raise NotMasks("it is a JPEG, whose compression changes labels; save masks as PNG or TIFF")
        shape = decode(data).shape
        picture = Picture("YXS"[: len(shape)], shape, decode)
    else:
        picture = _inspect_tiff(data)
    if picture.axes != "YXS" or reading.channel is not None or reading.axes or not _is_grey(picture.decode(data)):
        return picture

    def decode_grey(data: bytes) -> np.ndarray:
        pixels = picture.decode(data)
        if pixels.ndim == 3 and not _is_grey(pixels):
            raise InputError("it is an RGB image, though the first frame is grey; choose a colour with --channel")
        return pixels[..., 0] if pixels.ndim == 3 else pixels

    return picture._replace(axes="YX", shape=picture.shape[:2], decode=decode_grey)


def _inspect_tiff(data: bytes) -> Picture:
    with tifffile.TiffFile(io.BytesIO(data)) as file:
        if not len(file.pages):
            raise InputError("it is cut short; copy or write it again")
        series = file.series[0]
        page = series.keyframe
        is_plain = (
            len(file.pages) * page.size == series.size
            and page.photometric == tifffile.PHOTOMETRIC.MINISBLACK
            and page.samplesperpixel == 1
            and page.compression in _PLAIN_COMPRESSIONS
            and page.bitspersample % 8 == 0
        )
        notes = None
        if page.software == tiff.SOFTWARE:
            notes = json.loads((file.imagej_metadata or {}).get(tiff.NOTES, "{}"))
        if len(file.series) > 1 and all(each.shape == page.shape for each in file.series) and series.ndim == 2:
            # A volume that was written slice by slice.
            return Picture("QYX", (len(file.series), *page.shape), decode_plain, facts_of(file), notes)
        return Picture(series.axes, series.shape, decode_plain if is_plain else decode, facts_of(file), notes)


def decode_plain(data: bytes) -> np.ndarray:
    """A grey image's values. TIFF goes through libtiff, as the challenge's hundreds of strips slow tifffile."""
    return decode(data) if data.startswith((_PNG, _JPEG)) else imagecodecs.tiff_decode(data, index=None)


def decode(data: bytes) -> np.ndarray:
    """The values that a file stores. Those of a PNG with a palette are its indices, which are the labels."""
    if data.startswith(_JPEG):
        if b"\xff\xd9" not in data[data.rfind(b"\xff\xda") :]:  # the decoder would fill the rest with grey
            raise InputError("it is cut short; copy or write it again")
        return imagecodecs.jpeg8_decode(data)
    if not data.startswith(_PNG):
        return tifffile.imread(io.BytesIO(data), maxworkers=1)
    if data[25:26] != bytes([_PNG_WITH_PALETTE]):
        return imagecodecs.png_decode(data)
    from PIL import Image

    return np.asarray(Image.open(io.BytesIO(data)))


def _is_grey(pixels: np.ndarray) -> bool:
    """Whether the colours are all alike. A second or a fourth sample is the opacity."""
    colours = pixels[..., : 3 if pixels.shape[-1] > 2 else 1]
    opacity = pixels[..., colours.shape[-1] :]
    return bool((colours == pixels[..., :1]).all() and (opacity == opacity[:1, :1]).all())


def series_in(path: Path, reading: Reading) -> list[Series]:
    """A single PNG or JPEG image, as a movie of one frame."""
    data = path.read_bytes()
    picture = inspect(data, reading)
    pixels = picture.decode(data)
    return [("", lambda: Recording(picture.axes, picture.shape, pixels.__getitem__))]
