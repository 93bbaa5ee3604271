"""All tables of one result."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from cellpipe.base.errors import InputError
from cellpipe.measure.fates import Fates
from cellpipe.measure.filter import lineage_for
from cellpipe.measure.frame_table import frame_table
from cellpipe.measure.object_table import Channels, Progress, Table, object_table
from cellpipe.measure.quality import quality
from cellpipe.measure.track_table import track_table
from cellpipe.model import Sequence

RING = 3.0  # pixel widths: at the usual 10 to 20 times magnification, a ring this narrow stays in the cytoplasm
WIDEST_RING = 50.0  # pixel widths; the work grows with its square in 3D


@dataclass(frozen=True, eq=False)
class Measurements:
    """The tables of one result. Each is a dict of columns, as `pandas.DataFrame` takes it, and is made when first used.

    docs/measuring.md describes the columns. NaN stands for a value that is not defined.

    Attributes
    ----------
    sequence
        Masks or points, with or without a lineage.
    channels
        Gives a frame's pixels as (channel, [z,] y, x), by the frame's index.
    channel_names
        As the images' file gives them.
    ring
        The width of the ring around each mask, in pixel widths.
    foi
        The pixels along the sides that count as out of view, when a track's origin and fate are judged.
    """

    sequence: Sequence
    channels: Channels | None = None
    channel_names: tuple[str, ...] = ()
    ring: float = RING
    foi: int = 0
    workers: int = 1
    progress: Progress | None = None

    def __post_init__(self) -> None:
        if not 0 < self.ring <= WIDEST_RING:
            raise InputError(
                f"a ring cannot be {self.ring:g} pixels wide; give --ring above 0 and up to {WIDEST_RING:g}"
            )

    @cached_property
    def _fates(self) -> Fates | None:
        lineage = self.sequence.lineage
        return None if lineage is None else Fates.of(self.sequence, lineage, self.foi)

    @cached_property
    def objects(self) -> Table:
        """A row for each object, by track and then by frame."""
        return object_table(self.sequence, self._fates, self.channels, self.ring, self.workers, self.progress)

    @cached_property
    def tracks(self) -> Table:
        """A row for each track."""
        lineage = lineage_for("a table of tracks", self.sequence)
        assert self._fates is not None
        return track_table(self.sequence, lineage, self._fates, self.objects)

    @cached_property
    def frames(self) -> Table:
        """A row for each frame."""
        return frame_table(self.sequence, self._fates)

    @cached_property
    def quality(self) -> dict[str, Any]:
        """One row of figures for the whole result."""
        names = {f"name_c{number}": name for number, name in enumerate(self.channel_names) if name}
        return quality(self.sequence, self._fates, self.objects) | names
