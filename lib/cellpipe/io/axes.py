"""Which axis of an array is time, depth or channel."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.io import units
from cellpipe.io.faults import AxesNeeded, NotMasks
from cellpipe.io.reading import Reading, choose, listed, parse_axes
from cellpipe.model import Grid

MOST_CHANNELS = 4  # a nameless axis that is no longer than this may well hold channels or colours
NO_UNIT = ("", "pixel", "pixels", "px", "reference frame", "a.u.")

Sizes = Mapping[str, tuple[float, str | None]]
"""A voxel's size and its unit as the file spells it, by the axis's letter."""

Index = tuple[int | slice, ...]
"""A number, or the slice of everything, for each axis of an array."""


@dataclass(frozen=True)
class Layout:
    """An array's axes as letters of TCZYX, its shape, and the channel to take."""

    axes: str
    shape: tuple[int, ...]
    channel: int = 0

    def length(self, axis: str) -> int:
        return self.shape[self.axes.index(axis)] if axis in self.axes else 1

    @property
    def frames(self) -> int:
        return self.length("T")

    @property
    def frame_shape(self) -> tuple[int, ...]:
        return tuple(map(self.length, "ZYX" if self.length("Z") > 1 else "YX"))

    def index(self, t: int, every_channel: bool = False) -> Index:
        """What to index the array with for frame `t`; `upright` then orders the axes."""
        chosen = {"T": t} if every_channel else {"T": t, "C": self.channel}
        return tuple(chosen.get(axis, slice(None)) for axis in self.axes)

    def upright(self, frame: np.ndarray, every_channel: bool = False) -> np.ndarray:
        """What `index` selected, as ([z,] y, x), or with `every_channel` as (c, [z,] y, x)."""
        wanted = "CZYX" if every_channel else "ZYX"
        present = [axis for axis in self.axes if axis in wanted]
        ordered = frame.transpose([present.index(axis) for axis in wanted if axis in present])
        return ordered.reshape((self.length("C"), *self.frame_shape) if every_channel else self.frame_shape)

    def grid(self, sizes: Sizes, numbers: range | None = None, digits: int = 0, interval: float | None = None) -> Grid:
        """The grid of this array's frames, numbered from 0 unless `numbers` are given."""
        spacing, unit = _spacing(sizes, "ZYX"[-len(self.frame_shape) :])
        numbers = range(self.frames) if numbers is None else numbers
        return Grid(self.frame_shape, numbers, spacing, unit, digits, interval)


def _spacing(sizes: Sizes, axes: str) -> tuple[tuple[float, ...], str | None]:
    """The spacing and its unit. Pixels are square unless stated, but without a depth a voxel's shape is unknown."""
    sizes = {axis: (float(size), unit) for axis, (size, unit) in sizes.items() if 0 < size < np.inf}
    if "X" in sizes:
        sizes = {"Y": sizes["X"]} | sizes
    if not all(axis in sizes for axis in axes):
        return (), None
    sides = [sizes[axis][0] for axis in axes]
    spellings = [(sizes[axis][1] or "").strip() for axis in axes]
    names = [units.length_unit(spelling) for spelling in spellings]
    if None not in names:
        return units.in_one_unit([(side, str(name)) for side, name in zip(sides, names)])
    stated = {spelling for spelling in spellings if spelling.lower() not in NO_UNIT}
    if not stated or len(set(spellings)) == 1:
        return tuple(map(units.rounded, sides)), None
    if len(stated) == 1 and names[-1]:
        # An axis without a unit shares that of x, unless its size is the 1 that stands for "not set".
        if any(side == 1 and name is None for side, name in zip(sides, names)):
            return (), None
        return units.in_one_unit([(side, names[-1]) for side in sides])
    said = ", ".join(f"{axis.lower()} in {spelling or 'no unit'}" for axis, spelling in zip(axes, spellings))
    raise InputError(f"its voxel size has {said}, which cannot be compared; give --spacing {','.join(axes)}")


def usable_sizes(sizes: Sizes, order: Layout, reading: Reading) -> Sizes:
    """A file's sizes, unless --spacing overrules them, or they are unclear in an input that is only secondary."""
    if reading.spacing:
        return {}
    if reading.is_secondary:
        try:
            order.grid(sizes)
        except InputError:
            return {}
    return sizes


def layout(
    stated: str, shape: tuple[int, ...], reading: Reading, *, movie: bool, channels: Sequence[str] = ()
) -> Layout:
    """Settle the axes of a whole `movie` or of one frame, and the channel to read.

    Parameters
    ----------
    stated
        What the metadata says: letters of TCZYX, S for colour samples, and any other for "unknown".
    channels
        The channels' names, if the file has them.

    Examples
    --------
    >>> layout("???", (20, 512, 512), Reading(), movie=True).axes
    'TYX'
    """
    if len(shape) not in range(2, 6):
        raise InputError(f"its shape {shape} is not that of an image or a movie")
    axes = _like_masks(stated, shape, reading, movie) or _settled(stated, shape, reading, movie)
    count = Layout(axes, shape).length("C")
    names = channel_names(stated, count, channels)
    return Layout(axes, shape, chosen_channel(names, reading, stated))


def _settled(stated: str, shape: tuple[int, ...], reading: Reading, movie: bool) -> str:
    """The axes that the user gave, or else those that the file leaves no doubt about."""
    axes = _inferred(stated, shape, reading, movie)
    # Frames that were saved as channels look like one frame, so --axes overrules that reading in any input.
    is_one_frame = movie and axes and "T" not in axes and len(reading.axes or "") == len(shape)
    if reading.axes and (not axes or not reading.is_secondary or is_one_frame):
        given = _given(reading.axes, movie)
        if reading.masks and "C" in given and len(given) == len(shape) + 1:
            return axes or given.replace("C", "")  # the option is meant for their images
        if len(given) != len(shape):
            raise AxesNeeded(f"--axes {reading.axes} does not fit its shape {shape}; give one letter for each axis")
        return given
    if axes is None:
        said = f", which it calls {stated}," if set(stated) <= set("TCZYX") else ""
        raise AxesNeeded(f"the axes of its shape {shape}{said} are ambiguous; name them, as in {_hint(shape, movie)}")
    return axes


def _given(axes: str, movie: bool) -> str:
    return parse_axes(axes) if movie else parse_axes(axes).replace("T", "")


def _like_masks(stated: str, shape: tuple[int, ...], reading: Reading, movie: bool) -> str | None:
    """The axes under which images match their masks, if the file does not say and just one order does."""
    masks = reading.like
    if masks is None or (set(stated) <= set("TCZYXS") and ("T" in stated or not movie)):
        return None
    space = masks.axes.upper()
    orders = [space, f"C{space}", f"{space}C", "ZCYX"]
    if movie:
        orders += [*(f"T{order}" for order in orders), f"CT{space}"]

    def fits(axes: str) -> bool:
        return len(axes) == len(shape) and Layout(axes, shape).frame_shape == masks.shape

    if reading.axes and fits(given := _given(reading.axes, movie)):
        return given
    frames = (masks.frames, len(masks.whole or masks.numbers)) if movie else (1,)
    found = [axes for axes in orders if fits(axes) and Layout(axes, shape).frames in frames]
    if not found and movie and fits(f"T{space}") and stated[0] != "C":
        return f"T{space}"  # a longer movie, which is paired by --first-image
    readings = {tuple(axis for axis, length in zip(axes, shape) if length > 1) for axes in found}
    return found[0] if len(readings) == 1 else None


def channel_names(stated: str, count: int, names: Sequence[str]) -> tuple[str, ...]:
    """A name for each of `count` channels, "" where it has none."""
    if "S" in stated and count in (3, 4) and len(names) != count:
        return ("red", "green", "blue", "alpha")[:count]
    return tuple(names) if len(names) == count else ("",) * count


def chosen_channel(names: Sequence[str], reading: Reading, stated: str = "") -> int:
    """The index of the channel to read, among those with these `names`, of a file with the `stated` axes."""
    if len(names) == 1 and not reading.is_only_input:
        return 0
    if reading.channel is not None:
        return choose(reading.channel, names, "--channel")
    if len(names) == 1 or reading.every_channel:
        return 0
    what = "is an RGB image" if "S" in stated else f"has {len(names)} channels"
    # Programs save a volume of three or four slices as colours, unless they are told not to.
    otherwise = "give --axes ZYX if they are slices" if stated == "SYX" else "rename the axes with --axes"
    remedy = f"choose with --channel from {listed(names)}, or {otherwise}"
    if reading.masks:
        raise NotMasks(f"it {what}, but masks hold one label for each pixel; {remedy}")
    raise InputError(f"it {what}; {remedy}")


def _hint(shape: tuple[int, ...], movie: bool) -> str:
    """The values of --axes that are likely for a shape."""
    colours_last = shape[-1] <= MOST_CHANNELS
    if movie:
        usual = {3: ["TYX", "ZYX"], 4: ["TZYX", "TCYX"], 5: ["TCZYX", "TZCYX"]}
        with_colours = {3: ["YXC", "YXT"], 4: ["TYXC"], 5: ["TZYXC"]}
    else:
        usual = {3: ["ZYX", "CYX"], 4: ["CZYX", "ZCYX"]}
        with_colours = {3: ["YXC"], 4: ["ZYXC"]}
    choices = (with_colours if colours_last else usual).get(len(shape), ["YX"])
    return " or ".join(f"--axes {axes}" for axes in choices)


def _inferred(stated: str, shape: tuple[int, ...], reading: Reading, movie: bool) -> str | None:
    """The axes, if the metadata and the shape leave no doubt."""
    axes = "".join(axis if axis in "TCZYX" else "?" for axis in stated.replace("S", "C"))
    if "X" not in axes:
        has_lone_channel = len(shape) > 3 and shape[-1] == 1  # as ilastik and Keras save their arrays
        axes = axes[:-3] + "YX?" if has_lone_channel else axes[:-2] + "YX"
    if axes.endswith("YX?") and shape[-1] == 1 and "C" not in axes:
        axes = axes[:-1] + "C"
    if axes == "???YX" and shape[1:3] == (1, 1):
        axes = "?C?YX"
    if "Y" not in axes:
        return None
    if unknown := axes.count("?"):
        guess = [axis for axis in ("TZ" if movie else "Z") if axis not in axes][:unknown]
        if len(guess) < unknown or _may_be_otherwise(axes, shape, reading, movie):
            return None
        for axis in guess:
            axes = axes.replace("?", axis, 1)
    if len(set(axes)) < len(axes) or (not movie and "T" in axes):
        return None
    # Many programs save a 2D movie as a z-stack or as channels.
    no_channel_chosen = reading.channel is None and (reading.is_secondary or not reading.every_channel)
    if movie and "T" not in axes and ("Z" in axes or ("C" in stated and no_channel_chosen)):
        return None
    return axes


def _may_be_otherwise(axes: str, shape: tuple[int, ...], reading: Reading, movie: bool) -> bool:
    """Whether nameless axes, marked "?", could well be something else than time and depth."""
    lead = shape[0]
    height = shape[axes.index("Y")]
    width = shape[axes.index("X")]
    if movie and (width < min(lead, height) or lead == height != width):
        return True  # time may be last
    if width <= MOST_CHANNELS < min(lead, height):
        return True  # colours may be last
    would_be_depth = not movie or "T" in axes or axes.count("?") == 2
    if not would_be_depth or "C" in axes:
        return False
    depth = shape[axes.rindex("?")]
    if reading.is_only_input and reading.channel is not None:
        return depth > 1
    if not movie and len(reading.spacing or ()) == 3:
        return False
    # A folder of thin volumes of masks is usual, and one of masks with channels is not.
    return 1 < depth <= MOST_CHANNELS and (movie or not reading.masks)
