"""A movie as a file states it. Each format of images only has to describe its own; all else is done here."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.io.axes import Index, Sizes, channel_names, layout
from cellpipe.io.reading import Reading, choose, listed
from cellpipe.io.source import SeriesNeeded, Source


@dataclass(frozen=True)
class Recording:
    """One series of a file: an array that is read in parts, and what is known about it.

    Attributes
    ----------
    axes
        A letter for each axis: one of TCZYX, S for colour samples, or "?" if the file does not say.
    read
        Gives the part of the array at an index. It may be called from several threads.
    sizes
        The voxel's size along those of Z, Y and X that the file states.
    interval
        The seconds from one frame to the next, if the file states them.
    channels
        The channels' names, if they have any.
    is_certain
        Whether a microscope stated the axes, so that a stack without time is one volume and no mislabelled movie.
    """

    axes: str
    shape: tuple[int, ...]
    read: Callable[[Index], np.ndarray]
    sizes: Sizes = field(default_factory=dict)
    interval: float | None = None
    channels: Sequence[str] = ()
    is_certain: bool = False

    def source(self, name: str, reading: Reading) -> Source:
        """The frames of the channel that `reading` asks for."""
        if self.is_certain and not reading.axes and "T" not in self.axes:
            return self._with_one_frame().source(name, reading)
        order = layout(self.axes, self.shape, reading, movie=True, channels=self.channels)
        # What the file says of an axis is void if the user calls that axis otherwise.
        kept = {axis for axis, stated in zip(order.axes, self.axes) if stated in (axis, "?")}
        sizes = {axis: size for axis, size in self.sizes.items() if axis != "Z" or axis in kept}
        grid = order.grid({} if reading.spacing else sizes, interval=self.interval)

        def slabs(t: int) -> list[np.ndarray]:
            return [order.upright(self.read(order.index(t)))]

        def channel_stack(t: int) -> np.ndarray:
            return order.upright(self.read(order.index(t, every_channel=True)), every_channel=True)

        channels = channel_names(self.axes, order.length("C"), self.channels)
        return Source(name, grid, slabs, channels=channels, channel=order.channel, channel_stack=channel_stack)

    def _with_one_frame(self) -> "Recording":
        return replace(self, axes="T" + self.axes, shape=(1, *self.shape), read=lambda index: self.read(index[1:]))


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

        parts = [part(position) for position in np.ndindex(counts)]
        if math.prod(counts) == 1:
            return parts[0].reshape(counts + parts[0].shape)
        return np.stack(parts).reshape(counts + parts[0].shape)

    return read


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
    grid = replace(source.grid, series=name if is_telling else str(index))
    return replace(source, grid=grid, series=tuple(names))
