"""Finding one cell in a small window of an image, near where it was last seen.

The window is turned into a smooth landscape in which cells are hills. Every pixel climbs to its peak. The slopes of
peaks inside other masks are those cells' glow; what is left, above a part of its own height, is the cell.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from cellpipe.base.groups import roots
from cellpipe.base.neighbours import norm
from cellpipe.model import Objects
from cellpipe.model.runs import coordinates

SIGNALS = ("light", "darkness", "texture")

# In radii of a typical cell:
SMOOTHING = 0.2  # evens out noise and texture, and keeps the valley between two cells
SURROUNDINGS = 1.0  # the window reaches this far past where the cell can be, to see the background
RIM = 0.35  # how far a cell's peaks may lie outside its expected outline, and its glow outside its mask
BIN = {2: 1 / 6, 3: 1 / 4}  # by dimensions: large cells are looked at in bins of at most this size, for speed

BODY = 0.75  # the quantile of a cell's pixels that gives its height; it passes over dark spots and a misplaced rim
VISIBLE = 3.0  # the least height of a cell, in standard deviations of the smoothed background
FADING = 0.25  # a cell keeps at least this share of its height from one frame to the next, even after mitosis
SHOULDER = 0.4  # of a neighbour's peak; its glow falls below this within the `RIM`
LEAST_BACKGROUND = 0.05  # the share of a window that must be free of masks to tell anything


class Appearance(NamedTuple):
    """How a movie's cells differ from their background.

    Attributes
    ----------
    signal
        What they have more of: one of `SIGNALS`.
    edge
        The share of a cell's height at which the segmenter draws its outline.
    radius
        Of a typical cell, in voxel widths.
    reach
        How far a cell may move between frames, in voxel widths.
    scale
        A voxel's sides, in voxel widths.
    height
        Of a typical cell above its background, in the signal.
    """

    signal: str
    edge: float
    radius: float
    reach: float
    scale: np.ndarray
    height: float = 0.0


class Sighting(NamedTuple):
    """A cell in one frame: its pixels as rows of ([z,] y, x), and its height above the background."""

    pixels: np.ndarray
    height: float

    def moved(self, step: np.ndarray) -> "Sighting":
        return Sighting(self.pixels + step, self.height)


def pixels_of(objects: Objects, index: int) -> np.ndarray:
    """One mask as rows of ([z,] y, x)."""
    flat, _ = objects.runs_of(np.array([index])).pixels()
    return np.array(coordinates(flat, objects.grid)[1:]).T  # each axis in one piece, for speed


@dataclass(frozen=True, eq=False)
class Window:
    """The part of a frame around some pixels, in bins.

    Attributes
    ----------
    image, taken
        The whole frame, and which of its pixels belong to masks.
    around
        Rows of ([z,] y, x), inside the frame.
    """

    image: np.ndarray
    taken: np.ndarray
    around: np.ndarray
    appearance: Appearance

    @cached_property
    def bin(self) -> np.ndarray:
        """The pixels in a bin, along each axis."""
        pixels = (BIN[self.image.ndim] * self.appearance.radius / self.appearance.scale).astype(int)
        return np.clip(pixels, 1, self.image.shape)

    @cached_property
    def bin_size(self) -> np.ndarray:
        return self.bin * self.appearance.scale

    @cached_property
    def box(self) -> tuple[slice, ...]:
        appearance = self.appearance
        margin = np.ceil((appearance.reach + SURROUNDINGS * appearance.radius) / appearance.scale).astype(int)
        low = np.maximum(self.around.min(axis=0) - margin, 0)
        high = np.minimum(self.around.max(axis=0) + 1 + margin, self.image.shape)
        # Whole bins. At the frame's far side, the window grows inwards to complete the last.
        size = np.minimum(-((low - high) // self.bin), self.image.shape // self.bin) * self.bin
        low = np.minimum(low, self.image.shape - size)
        return tuple(map(slice, low, low + size))

    @cached_property
    def corner(self) -> np.ndarray:
        return np.array([side.start for side in self.box])

    def _binned(self, values: np.ndarray) -> np.ndarray:
        """The mean in each bin."""
        for axis, pixels in enumerate(self.bin.tolist()):
            leading = (slice(None),) * axis
            values = sum((values[(*leading, slice(k, None, pixels))] for k in range(pixels)), np.zeros(1, np.float32))
        return values / np.float32(self.bin.prod())

    @cached_property
    def free(self) -> np.ndarray:
        """Mark the bins that lie mostly outside all masks."""
        return self._binned(self.taken[self.box]) < 0.5

    @cached_property
    def landscape(self) -> np.ndarray:
        """The smoothed signal."""
        values = self.image[self.box].astype(np.float32)
        if self.image.dtype.kind == "f":
            np.nan_to_num(values, copy=False, posinf=0, neginf=0)
        values -= values.min()  # so that a camera's offset costs no precision
        if self.appearance.signal == "darkness":
            values = -values
        elif self.appearance.signal == "texture":
            in_plane = (1, *2 * self.bin[-2:] + 1)[-values.ndim :]
            values = np.abs(values - ndimage.uniform_filter(values, in_plane))
        return ndimage.gaussian_filter(self._binned(values), SMOOTHING * self.appearance.radius / self.bin_size)

    @cached_property
    def ground(self) -> tuple[float, float]:
        """The background's level and standard deviation, from its lower half; NaN if masks hide it."""
        if self.free.mean() < LEAST_BACKGROUND:
            return np.nan, np.nan
        values = np.sort(self.landscape[self.free])
        median = values[len(values) // 2]
        return median, median - values[len(values) // 6]  # a sixth lies one deviation below a normal's median

    @cached_property
    def peak(self) -> np.ndarray:
        """For each bin, the flat index of the bin that it reaches by always stepping to its highest neighbour."""
        shape = self.landscape.shape
        padded = np.full(np.add(shape, 2), -np.inf, np.float32)
        padded[(slice(1, -1),) * len(shape)] = self.landscape
        strides = np.cumprod([1, *shape[:0:-1]])[::-1]
        highest = self.landscape
        uphill = np.zeros(shape, int)
        for step in np.array(list(product((-1, 0, 1), repeat=len(shape)))):
            neighbour = padded[tuple(map(slice, 1 + step, 1 + step + shape))]
            np.putmask(uphill, neighbour > highest, step @ strides)
            highest = np.maximum(highest, neighbour)
        return roots(np.arange(uphill.size) + uphill.ravel()).reshape(shape)

    def bins_of(self, pixels: np.ndarray) -> np.ndarray:
        """Mark the bins that hold some pixels. Those outside the window are left out."""
        index = [(axis - low) // size for axis, low, size in zip(pixels.T, self.corner, self.bin)]
        inside = np.all([(axis >= 0) & (axis < count) for axis, count in zip(index, self.free.shape)], axis=0)
        marked = np.zeros(self.free.shape, bool)
        marked[tuple(axis[inside] for axis in index)] = True
        return marked

    def pixels_of(self, bins: np.ndarray) -> np.ndarray:
        """The free pixels in the marked bins, of which there must be some, with the bins' corners rounded off."""
        (around,) = ndimage.find_objects(bins.astype(np.uint8))
        marked = bins[around]
        for axis, pixels in enumerate(self.bin):
            marked = marked.repeat(pixels, axis)
        if (self.bin > 1).any():
            marked = ndimage.uniform_filter(marked.astype(np.float32), self.bin // 2 * 2 + 1) > 0.5
        low = self.corner + self.bin * [side.start for side in around]
        return np.argwhere(marked & ~self.taken[tuple(map(slice, low, low + marked.shape))]) + low

    def height(self, bins: np.ndarray) -> float:
        """How far the marked bins rise above the background."""
        values = np.sort(self.landscape[bins])
        return float(values[int(BODY * len(values))] - self.ground[0]) if len(values) else 0.0

    def stands_out(self, height: float) -> bool:
        """Whether the background's noise cannot explain such a height."""
        return bool(height > VISIBLE * self.ground[1])


def sighting(image: np.ndarray, taken: np.ndarray, pixels: np.ndarray, appearance: Appearance) -> Sighting | None:
    """The cell that has a mask on these `pixels`, or None if the image does not show it."""
    window = Window(image, taken, pixels, appearance)
    height = window.height(window.bins_of(pixels))
    return Sighting(pixels, height) if window.stands_out(height) else None


def look_for(image: np.ndarray, taken: np.ndarray, last: Sighting, appearance: Appearance) -> Sighting | None:
    """Outline the cell that was `last` seen one frame away, on pixels that are not `taken`; None if there is none.

    Examples
    --------
    >>> image = np.zeros((30, 30))
    >>> image[12:20, 13:21] = 5
    >>> last = Sighting(np.argwhere(np.ones((8, 8))) + 10, height=6)
    >>> found = look_for(image, np.zeros((30, 30), bool), last, Appearance("light", 0.5, 4.5, 4.5, np.ones(2)))
    >>> found.pixels.min(axis=0), found.pixels.max(axis=0)
    (array([12, 13]), array([19, 20]))
    """
    in_view = last.pixels[((last.pixels >= 0) & (last.pixels < image.shape)).all(axis=1)]
    if not len(in_view):
        return None
    window = Window(image, taken, in_view, appearance)
    rise = window.landscape - window.ground[0]
    own_slopes = window.free & window.free.ravel()[window.peak]
    # A cell that touches a brighter one has no peak. Unlike glow, it stays high well away from the other's mask.
    high = window.free & (rise > SHOULDER * rise.ravel()[window.peak])
    shoulders = high & ~own_slopes & ~_with_rim(window, ~window.free)
    unclaimed = own_slopes | shoulders
    if not (unclaimed & (rise > FADING * last.height)).any():
        return None

    step = _likeliest_step(window, unclaimed * np.clip(rise / last.height, 0, 1), last.pixels.mean(axis=0))
    expected = window.bins_of(last.pixels + step)
    near = _with_rim(window, expected)
    hill = (own_slopes & near.ravel()[window.peak]) | (near & high & _with_rim(window, shoulders))
    height = window.height(hill & expected)
    if not window.stands_out(height) or height < FADING * last.height:
        return None

    parts, _ = ndimage.label(hill & (rise > appearance.edge * height))
    main_part = 1 + np.bincount(parts[expected])[1:].argmax()
    pixels = window.pixels_of(ndimage.binary_fill_holes(parts == main_part))
    return Sighting(pixels, height) if len(pixels) else None


def _with_rim(window: Window, bins: np.ndarray) -> np.ndarray:
    """The bins, and those within `RIM` of them."""
    rim = np.rint(RIM * window.appearance.radius / window.bin_size).astype(int)
    rim[-2:] = np.maximum(rim[-2:], 1)
    return ndimage.maximum_filter(bins, 2 * rim + 1)


def _likeliest_step(window: Window, cell_like: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """The step in pixels from `centre` to the middle of the most `cell_like` patch; near ones are preferred."""
    appearance = window.appearance
    patch = ndimage.gaussian_filter(cell_like, appearance.radius / 2 / window.bin_size, truncate=2)
    middles = np.indices(patch.shape).reshape(patch.ndim, -1).T * window.bin + (window.bin - 1) / 2
    steps = middles + window.corner - centre
    nearness = np.maximum(1 - (norm(steps * appearance.scale) / appearance.reach) ** 2 / 2, 0)
    return np.rint(steps[np.argmax(patch.ravel() * nearness)]).astype(int)
