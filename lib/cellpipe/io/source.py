"""What every format gives a reader: frames on demand, and what the file says about them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.base.groups import spread
from cellpipe.base.parallel import ordered_map
from cellpipe.io.faults import NotMasks
from cellpipe.io.faults import blame as blame
from cellpipe.io.reading import Reading as Reading
from cellpipe.model import Grid, Runs, Sequence
from cellpipe.model.objects import POINT
from cellpipe.model.runs import encode
from cellpipe.model.track_table import lineage_of, violations

VOXELS_ENCODED_AT_ONCE = 2**26  # keeps the temporaries of a huge frame small
FEW_VALUES = 4  # an image with no more may be a map of classes, however restless it looks
SAMPLED_FRAMES = 3  # the first, the middle and the last tell what a movie's pixel values mean


@dataclass(frozen=True, eq=False)
class Source:
    """An opened movie of masks or images.

    Attributes
    ----------
    slabs
        Gives frame t, whole or cut along its first axis.
    tracks
        The rows (label, first frame, last frame, parent), if the movie has a lineage.
    columns, link_columns
        What is stored for each object, and for the link to its predecessor.
    history
        The command lines that made it.
    ours
        Whether we wrote it, so that its frames are masks however noisy they look.
    is_labelled
        Whether masks in it are known to have one value for each cell, and 0 for the background.
    channels, channel
        Each channel's name, "" where it has none; and the index of the one that `frame` gives.
    channel_stack
        Gives all channels of frame t, if there may be several.
    series
        The names of all the file's series, "" where one has none. `grid.series` is this one.
    finish
        Adds to the tracked sequence what its file holds beyond the table of tracks.
    reading
        The options that it was opened with.
    reopen
        Of images that go with masks: opens them anew, for the series and the grid of those masks.
    """

    name: str
    grid: Grid
    slabs: Callable[[int], Iterable[np.ndarray]]
    tracks: np.ndarray | None = None
    columns: dict[str, np.ndarray] = field(default_factory=dict)
    link_columns: dict[str, np.ndarray] = field(default_factory=dict)
    history: tuple[str, ...] = ()
    ours: bool = False
    is_labelled: bool = False
    channels: tuple[str, ...] = ("",)
    channel: int = 0
    channel_stack: Callable[[int], np.ndarray] | None = None
    series: tuple[str, ...] = ("",)
    finish: Callable[[Sequence], Sequence] | None = None
    reading: Reading = field(default_factory=Reading)
    reopen: "Callable[[str | None, Grid | None], Source] | None" = None

    @property
    def is_points(self) -> bool:
        return POINT in self.columns

    def frame(self, t: int) -> np.ndarray:
        """The pixels of the frame with the index `t`, as ([z,] y, x)."""
        with blame(self.frame_name(t)):
            slabs = list(self.slabs(t))
        return slabs[0] if len(slabs) == 1 else np.concatenate(slabs)

    def all_channels(self, t: int) -> np.ndarray:
        """Frame `t` as (channel, [z,] y, x)."""
        if self.channel_stack is None:
            return self.frame(t)[None]
        with blame(self.frame_name(t)):
            return self.channel_stack(t)

    def frame_runs(self, workers: int) -> Iterator[Runs]:
        """The runs of one frame after the other, owned by their cells' labels. Only a few are held at a time."""
        grid = self.grid
        threads = grid.threads(workers)
        if self.ours or self.is_labelled or self.tracks is not None:
            return ordered_map(self.pixel_values, range(grid.frames), threads)
        from cellpipe.io.mask_values import meaning_of

        chosen = spread(0, grid.frames, SAMPLED_FRAMES)
        sample = dict(zip(chosen, ordered_map(self.pixel_values, chosen, threads)))

        def values(t: int) -> Runs:
            return sample[t] if t in sample else self.pixel_values(t)

        def every_frame() -> Iterator[tuple[int, Runs]]:
            return enumerate(ordered_map(values, range(grid.frames), threads))

        with blame(self.name):
            meaning = meaning_of(sample.items(), every_frame, grid, self.reading)

        def cells(t: int) -> Runs:
            runs = values(t)
            with blame(self.frame_name(t)):
                return meaning.cells(runs, grid, t)

        return ordered_map(cells, range(grid.frames), threads)

    def masks(self, workers: int) -> Sequence:
        """The frames as masks, without their lineage."""
        masks = Sequence.from_runs(self.grid, self.frame_runs(workers))
        return replace(masks, objects=masks.objects.with_columns(**self.columns), history=self.history)

    def violations(self, masks: Sequence) -> Iterator[str]:
        """Where the table of tracks disagrees with this source's `masks`, or breaks the challenge's rules."""
        if self.tracks is not None:
            yield from violations(self.tracks, masks.labels, masks.objects.frame, self.grid.numbers)

    def tracked(self, masks: Sequence) -> Sequence:
        """This source's `masks` with its lineage, if it has one."""
        if self.tracks is None:
            return masks
        if fault := next(self.violations(masks), None):
            raise InputError(f"{self.name}: {fault}; check-tracks lists all that must be mended")
        lineage = replace(lineage_of(self.tracks, masks.labels), columns=self.link_columns)
        tracked = replace(masks, lineage=lineage, given_labels=None)
        return self.finish(tracked) if self.finish else tracked

    def frame_name(self, t: int) -> str:
        return f"{self.name}, frame {self.grid.numbers[t]}"

    def pixel_values(self, t: int) -> Runs:
        """The runs of frame `t`, owned by their pixel values."""
        tables = []
        offset = t * self.grid.voxels
        is_classes = isinstance(self.reading.foreground, tuple)
        with blame(self.frame_name(t)):
            for slab in self.slabs(t):
                for part in np.array_split(slab, min(len(slab), 1 + slab.size // VOXELS_ENCODED_AT_ONCE)):
                    tables.append(encode(part, offset) if self.ours else _checked_runs(part, offset, is_classes))
                    offset += part.size
        return Runs.concatenate(tables)


def _checked_runs(pixels: np.ndarray, offset: int, is_classes: bool) -> Runs:
    """The runs of pixels that must be masks, on a background of any value. Stated classes may be of any texture."""
    try:
        return encode(pixels, offset, check=True)
    except InputError as error:
        if "raw image" not in str(error):
            raise
        fault = NotMasks(str(error))
    # Masks on a background other than 0 fill the frame as a raw image does. Without it they look like masks.
    values, counts = np.unique(pixels, return_counts=True)
    if len(values) <= FEW_VALUES and not (values % 1).any():
        if is_classes:
            return encode(pixels, offset)
        shown = " or ".join(f"{value:g}" for value in values)
        fault = NotMasks(f"{fault}; if it is a binary mask or outlines, give the cells' value as --foreground {shown}")
    commonest = values[np.argmax(counts)]
    if commonest <= 0 or commonest % 1 or counts.max() < pixels.size / 5:
        raise fault
    try:
        encode(np.where(pixels == commonest, 0, pixels), check=True)
    except InputError:
        raise fault from None
    return encode(pixels, offset)


@dataclass(frozen=True, eq=False, kw_only=True)
class Loaded(Source):
    """A source whose format had to be read whole. Its `masks` come with their lineage."""

    sequence: Sequence

    @classmethod
    def of(cls, name: str, sequence: Sequence) -> "Loaded":
        def slabs(t: int) -> list[np.ndarray]:
            return [sequence.objects.paint(sequence.labels, t)]

        return cls(name, sequence.grid, slabs, columns=sequence.objects.columns, ours=True, sequence=sequence)

    def masks(self, workers: int) -> Sequence:
        return self.sequence.with_grid(self.grid)
