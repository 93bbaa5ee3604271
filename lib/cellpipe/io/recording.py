"""A movie as a file states it. Each format of images only has to describe its own; all else is done here."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.io.axes import Index, Sizes, channel_names, layout, usable_sizes
from cellpipe.io.faults import SeriesNeeded
from cellpipe.io.reading import Reading, choose, listed
from cellpipe.io.source import Source


@dataclass(frozen=True)
class Facts:
    """What a file says beyond its pixels.

    Attributes
    ----------
    sizes
        The voxel's size along those of Z, Y and X that the file states. A size of 0 counts as not stated.
    interval
        The seconds from one frame to the next.
    channels
        The channels' names.
    """

    sizes: Sizes = field(default_factory=dict)
    interval: float | None = None
    channels: Sequence[str] = ()


@dataclass(frozen=True)
class Recording:
    """One series of a file: an array that is read in parts, and what is known about it.

    Attributes
    ----------
    axes
        A letter for each axis: one of TCZYX, S for colour samples, or any other if the file does not say.
    read
        Gives the part of the array at an index. It may be called from several threads.
    is_certain
        Whether a microscope stated the axes, so that a stack without time is one volume and no mislabelled movie.
    """

    axes: str
    shape: tuple[int, ...]
    read: Callable[[Index], np.ndarray]
    facts: Facts = field(default_factory=Facts)
    is_certain: bool = False

    def source(self, name: str, reading: Reading) -> Source:
        """The frames of the channel that `reading` asks for."""
        axes_are_given = reading.axes and not reading.is_secondary
        if self.is_certain and not axes_are_given and "T" not in self.axes:
            return self._with_one_frame().source(name, reading)
        order = layout(self.axes, self.shape, reading, movie=True, channels=self.facts.channels)
        sizes = dict(self.facts.sizes)
        if "Z" in order.axes and self.axes[order.axes.index("Z")] in "TCS":
            sizes.pop("Z", None)  # the file took that axis for no depth, so its size is a mere default
        grid = order.grid(usable_sizes(sizes, order, reading), interval=self.facts.interval)

        def slabs(t: int) -> list[np.ndarray]:
            return [order.upright(self.read(order.index(t)))]

        def channel_stack(t: int) -> np.ndarray:
            return order.upright(self.read(order.index(t, every_channel=True)), every_channel=True)

        channels = channel_names(self.axes, order.length("C"), self.facts.channels)
        return Source(name, grid, slabs, channels=channels, channel=order.channel, channel_stack=channel_stack)

    def at(self, place: dict[int, int]) -> "Recording":
        """The part that lies at an index along some axes, given by their numbers."""
        kept = [axis for axis in range(len(self.shape)) if axis not in place]

        def read(index: Index) -> np.ndarray:
            steps = {**dict(zip(kept, index)), **place}
            return self.read(tuple(steps[axis] for axis in range(len(self.shape))))

        axes = "".join(self.axes[axis] for axis in kept)
        return replace(self, axes=axes, shape=tuple(self.shape[axis] for axis in kept), read=read)

    def _with_one_frame(self) -> "Recording":
        return replace(self, axes="T" + self.axes, shape=(1, *self.shape), read=lambda index: self.read(index[1:]))


Series = tuple[str, Callable[[], Recording]]
"""A series' name, or "", and the function that opens it. Only the one that is chosen gets opened."""


def split_series(
    name: str, axes: str, shape: Sequence[int], letters: str, open_whole: Callable[[], Recording]
) -> list[Series]:
    """A series for each place along those axes of a recording that have one of these `letters`, such as its tiles.

    >>> [name for name, _ in split_series("scan", "MYX", (2, 8, 8), "M", None)]
    ['scan/M0', 'scan/M1']
    """
    split = [axis for axis, letter in enumerate(axes) if letter in letters]
    if not split:
        return [(name, open_whole)]

    def series(steps: tuple[int, ...]) -> Series:
        place = dict(zip(split, steps))
        part = "".join(f"{axes[axis]}{step}" for axis, step in place.items())
        return f"{name}/{part}" if name else part, lambda: open_whole().at(place)

    return [series(steps) for steps in np.ndindex(*(shape[axis] for axis in split))]


def by_planes(
    shape: tuple[int, ...], outer: int, plane: Callable[[tuple[int, ...]], np.ndarray]
) -> Callable[[Index], np.ndarray]:
    """`Recording.read` for a file that is read a plane at a time.

    Parameters
    ----------
    shape
        Of the whole array.
    outer
        How many of its first axes count the planes. The others lie within each plane.
    plane
        Gives the plane at a place along those first axes.

    Examples
    --------
    >>> read = by_planes((2, 3, 1, 1), 2, lambda place: np.full((1, 1), 10 * place[0] + place[1]))
    >>> read((1, slice(None), slice(None), slice(None))).ravel()
    array([10, 11, 12])
    """

    def read(index: Index) -> np.ndarray:
        free = [axis for axis in range(outer) if isinstance(index[axis], slice)]
        counts = tuple(shape[axis] for axis in free)

        def part(position: tuple[int, ...]) -> np.ndarray:
            along = dict(zip(free, position))
            place = tuple(step if isinstance(step, int) else along[axis] for axis, step in enumerate(index[:outer]))
            return plane(place).reshape(shape[outer:])[index[outer:]]

        positions = np.ndindex(counts)
        first = part(next(positions))
        if math.prod(counts) == 1:
            return first.reshape(counts + first.shape)
        # Filled plane by plane, so that a large volume is not held twice.
        stack = np.empty(counts + first.shape, first.dtype)
        stack[(0,) * len(counts)] = first
        for position in positions:
            stack[position] = part(position)
        return stack

    return read


def source_of(name: str, series: Sequence[Series], reading: Reading) -> Source:
    """The one of a file's `series` that `reading` asks for."""
    names = [own for own, _ in series]
    return one_series(names, lambda index: series[index][1]().source(name, reading), reading)


def one_series(names: Sequence[str], open_series: Callable[[int], Source], reading: Reading) -> Source:
    """The series that `reading` asks for, of a file whose series have these `names` ("" where one has none)."""
    if not names:
        raise InputError("it holds no image")
    if len(names) == 1:
        if reading.series is not None and reading.is_only_input:
            choose(reading.series, names, "--series")
        return replace(open_series(0), series=tuple(names))
    if reading.series is None:
        raise SeriesNeeded(f"it holds {len(names)} series; choose with --series from {listed(names)}", tuple(names))
    index = choose(reading.series, names, "--series")
    source = open_series(index)
    name = names[index]
    is_telling = name and not name.isdecimal() and list(names).count(name) == 1
    grid = replace(source.grid, series=name if is_telling else str(index), series_in_file=name or None)
    return replace(source, grid=grid, series=tuple(names))
