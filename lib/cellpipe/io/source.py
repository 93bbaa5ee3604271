"""What every format gives a reader: frames on demand, and what the file says about them."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.base.parallel import ordered_map
from cellpipe.io.reading import Reading as Reading
from cellpipe.model import Grid, Runs, Sequence
from cellpipe.model.objects import POINT
from cellpipe.model.runs import encode
from cellpipe.model.track_table import lineage_of, violations


class SeriesNeeded(InputError):
    """A file holds several series, with these `names`, and none was chosen."""

    def __init__(self, message: str, names: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.names = names


@contextmanager
def blame(name: str) -> Iterator[None]:
    """Put `name` before the message of an input error, and turn a decoder's failure into one."""
    try:
        yield
    except InputError as error:
        error.args = (f"{name}: {error}",)
        raise
    except MemoryError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno:
            raise
        raise InputError(f"{name}: cannot be read, as it is damaged or cut short ({error}); write it again") from None


@dataclass(frozen=True, eq=False)
class Source:
    """An opened movie of masks or images.

    Attributes
    ----------
    slabs : gives frame t, whole or cut along its first axis.
    tracks : the rows (label, first frame, last frame, parent), if the movie has a lineage.
    ours : whether we wrote it, so that its frames are masks however noisy they look.
    channels : each channel's name, "" where it has none.
    channel : the index of the one that `frame` gives.
    channel_stack : gives all channels of frame t, if there may be several.
    series : the names of all the file's series, "" where one has none. `grid.series` is this one.
    """

    name: str
    grid: Grid
    slabs: Callable[[int], Iterable[np.ndarray]]
    tracks: np.ndarray | None = None
    columns: dict[str, np.ndarray] = field(default_factory=dict)
    link_columns: dict[str, np.ndarray] = field(default_factory=dict)
    history: tuple[str, ...] = ()
    ours: bool = False
    channels: tuple[str, ...] = ("",)
    channel: int = 0
    channel_stack: Callable[[int], np.ndarray] | None = None
    series: tuple[str, ...] = ("",)

    @property
    def is_points(self) -> bool:
        return POINT in self.columns

    def frame(self, t: int) -> np.ndarray:
        with blame(f"{self.name}, frame {self.grid.numbers[t]}"):
            slabs = list(self.slabs(t))
        return slabs[0] if len(slabs) == 1 else np.concatenate(slabs)

    def all_channels(self, t: int) -> np.ndarray:
        """Frame `t` as (channel, [z,] y, x)."""
        if self.channel_stack is None:
            return self.frame(t)[None]
        with blame(f"{self.name}, frame {self.grid.numbers[t]}"):
            return self.channel_stack(t)

    def masks(self, workers: int) -> Sequence:
        """The frames as masks, without their lineage."""

        def runs(t: int) -> Runs:
            tables, offset = [], t * self.grid.voxels
            with blame(f"{self.name}, frame {self.grid.numbers[t]}"):
                for slab in self.slabs(t):
                    for part in np.array_split(slab, min(len(slab), 1 + slab.size // 2**26)):
                        tables.append(encode(part, offset, check=not self.ours))
                        offset += part.size
            return Runs.concatenate(tables)

        frames = ordered_map(runs, range(self.grid.frames), self.grid.threads(workers))
        masks = Sequence.from_runs(self.grid, frames)
        return replace(masks, objects=masks.objects.with_columns(**self.columns), history=self.history)

    def violations(self, masks: Sequence) -> Iterator[str]:
        if self.tracks is not None:
            yield from violations(self.tracks, masks.labels, masks.objects.frame, self.grid.numbers)

    def tracked(self, masks: Sequence) -> Sequence:
        """This source's `masks` with its lineage, if it has one."""
        if self.tracks is None:
            return masks
        if fault := next(self.violations(masks), None):
            raise InputError(f"{self.name}: {fault}; check-tracks lists all that must be mended")
        lineage = replace(lineage_of(self.tracks, masks.labels), columns=self.link_columns)
        return replace(masks, lineage=lineage, given_labels=None)


@dataclass(frozen=True, eq=False, kw_only=True)
class Loaded(Source):
    """A source whose format had to be read whole. Its `masks` come with their lineage."""

    sequence: Sequence

    @classmethod
    def of(cls, name: str, sequence: Sequence) -> "Loaded":
        objects, labels = sequence.objects, sequence.labels
        return cls(
            name, sequence.grid, lambda t: [objects.paint(labels, t)], columns=objects.columns, sequence=sequence
        )

    def masks(self, workers: int) -> Sequence:
        return replace(self.sequence, objects=replace(self.sequence.objects, grid=self.grid))
