"""The frames of one movie whose images lie in separate files."""

from dataclasses import dataclass, replace
from itertools import pairwise, product

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.io import ctc, marks, micromanager, pictures
from cellpipe.io.axes import Layout, channel_names, chosen_channel, layout, usable_sizes
from cellpipe.io.faults import blame
from cellpipe.io.filenames import Files, Place
from cellpipe.io.reading import Reading
from cellpipe.io.recording import Facts
from cellpipe.io.source import Source
from cellpipe.io.tree import Tree
from cellpipe.model import Grid


@dataclass(frozen=True)
class _Frames:
    """Reads frames from their files, which all hold a `picture` with the axes `inner`."""

    tree: Tree
    files: Files
    numbers: range
    slices: list[int]
    picture: pictures.Picture
    inner: Layout

    def name(self, place: Place) -> str:
        if place in self.files.by_place:
            return self.files.by_place[place]
        what = f"slice {place.z}" if len(self.slices) > 1 else "the file"
        where = f" in {place.channel}" if place.channel else ""
        raise InputError(f"{what} of frame {place.frame} is missing{where}")

    def read(self, t: int, key: str, every_channel: bool = False) -> np.ndarray:
        """Frame `t` from the files whose names have the channel `key`; maybe with `every_channel` within them."""
        planes = []
        for z in self.slices:
            name = self.name(Place(self.numbers[t], key, z))
            with blame(name):
                pixels = self.picture.pixels(self.tree.read(name), f"frame {self.numbers[0]}")
            planes.append(self.inner.upright(pixels[self.inner.index(0, every_channel)], every_channel))
        return planes[0] if len(planes) == 1 else np.stack(planes, axis=-3)


def open_frames(tree: Tree, files: Files, reading: Reading) -> Source:
    """The source over one series' files. Only the first is read now."""
    acquisition = Facts()
    if micromanager.METADATA in tree.names:
        acquisition = micromanager.parse(tree.read(micromanager.METADATA).decode("utf-8", "replace"))
    # A channel's key is what stands for it in the files' names.
    keys = list(acquisition.channels) if set(files.channels) == set(acquisition.channels) else files.channels
    names = tuple(acquisition.channels if len(acquisition.channels) == len(keys) else keys)
    names_tell_channel = any(names)
    channel = chosen_channel(names, reading) if names_tell_channel else 0
    key = keys[channel]
    by_number = files.frames(key)
    numbers = _numbers(by_number)
    slices = files.slices(key)
    first = by_number[numbers[0]]
    with blame(f"{tree.name}, frame {numbers[0]} ({first})"):
        picture, inner = _first_picture(tree.read(first), reading, names_tell_channel, len(slices) > 1)
        whole = Layout("ZYX", (len(slices), *inner.frame_shape)) if len(slices) > 1 else inner
        grid = _grid(whole, picture, acquisition, numbers, files.digits, reading)
    if files.in_minutes and len(numbers) > 1:
        grid = replace(grid, interval=60.0 * numbers.step)
    frames = _Frames(tree, files, numbers, slices, picture, inner)
    for number, z in product(numbers, slices):
        frames.name(Place(number, key, z))  # a missing slice is refused now, and not hours into the work

    def channel_stack(t: int) -> np.ndarray:
        if names_tell_channel:
            return np.stack([frames.read(t, each) for each in keys])
        return frames.read(t, key, every_channel=True)

    if not names_tell_channel:
        names = channel_names(picture.axes, inner.length("C"), picture.facts.channels)
        channel = inner.channel
    return Source(
        tree.name,
        grid,
        lambda t: [frames.read(t, key)],
        tracks=ctc.read_tracks(tree, first) if reading.masks else None,
        finish=marks.of_folder(tree),
        is_labelled=picture.notes is not None or first.startswith("man_"),
        channels=names,
        channel=channel,
        channel_stack=channel_stack,
    )


def _first_picture(
    data: bytes, reading: Reading, is_one_channel: bool, is_one_slice: bool
) -> tuple[pictures.Picture, Layout]:
    """What each file holds, and which of its axes are which."""
    if is_one_channel:
        reading = replace(reading, channel=None, every_channel=True)
    picture = pictures.inspect(data, reading)
    inner = layout(picture.axes, picture.shape, reading, movie=False, channels=picture.facts.channels)
    if is_one_channel and inner.length("C") > 1:
        raise InputError("it has channels of its own; select one channel's files with --pattern")
    if is_one_slice and inner.length("Z") > 1:
        raise InputError("it has slices of its own; select one movie's files with --pattern")
    return picture, inner


def _numbers(frames: dict[int, str]) -> range:
    """The frames' numbers, which must rise in equal steps."""
    found = list(frames)
    step = int(np.gcd.reduce([later - earlier for earlier, later in pairwise(found)] or [1]))
    numbers = range(found[0], found[-1] + 1, step)
    if len(numbers) > len(found):
        missing = next(number for number in numbers if number not in frames)
        raise InputError(f"frame {missing} is missing between {frames[found[0]]} and {frames[found[-1]]}")
    return numbers


def _grid(
    order: Layout, picture: pictures.Picture, acquisition: Facts, numbers: range, digits: int, reading: Reading
) -> Grid:
    facts = picture.facts
    sizes = facts.sizes
    if acquisition.sizes.get("X", (0, None))[0]:
        sizes = acquisition.sizes
    elif order.length("Z") > 1 and picture.axes == "YX":
        sizes = {}  # a single slice knows no depth
    interval = acquisition.interval or facts.interval
    if picture.notes is None and numbers.step > 1:
        # Micro-Manager's numbers count frames. Another program's may as well count minutes.
        interval = acquisition.interval * numbers.step if acquisition.interval else None
    grid = order.grid(usable_sizes(sizes, order, reading), numbers, digits, interval)
    if picture.notes is None:
        return grid
    cut_from = picture.notes.get("cut_from")
    whole = range(*cut_from) if cut_from else None
    return replace(grid, spacing_known=bool(sizes), series=picture.notes.get("series"), whole=whole)
