"""What all commands share: their common options, and reading and writing by them.

A command imports all that it needs from here.
"""

import shlex
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from . import console
from .arguments import (
    Spacing,
    frame_range,
    input_option,
    number,
    one_for_each,
    option,
    output_option,
    parsed_by,
    several,
    spacing_with_unit,
)
from .entry import main_for

if TYPE_CHECKING:
    from cellpipe.base.parallel import Workers
    from cellpipe.io import Reading, Source
    from cellpipe.model import Sequence

__all__ = [
    "Common",
    "Reads",
    "Segments",
    "Transforms",
    "frame_range",
    "input_option",
    "main_for",
    "number",
    "one_for_each",
    "option",
    "output_option",
    "repair_summary",
    "several",
    "summary",
    "writer",
]


_of_every_command = partial(option, group="options of every command")
_for_reading = partial(option, None, group="options for reading the input")


@dataclass(frozen=True)
class Common:
    """Options of every command."""

    force: bool = _of_every_command(False, "replace an existing output")
    quiet: bool = _of_every_command(False, "print no progress and no summary")
    workers: int | None = _of_every_command(
        None, "threads to use (default: the job's cores)", "N", type=number(int, 1, 4096)
    )
    scheduler: str | None = _of_every_command(
        None, "a Dask scheduler's address or file, for the commands that can spread over nodes", "ADDRESS"
    )
    spacing: tuple[float, ...] | None = _of_every_command(
        None, "a voxel's size, as in 0.65um,0.65um (default: from the input, else 1)", "[Z,]Y,X", type=spacing_with_unit
    )
    interval: float | None = _of_every_command(
        None,
        "the time from one frame to the next, as in 30min (default: from the input)",
        "TIME",
        type=parsed_by("units", "parse_interval"),
    )

    @property
    def unit(self) -> str | None:
        """The unit that --spacing was given in."""
        return self.spacing.unit if isinstance(self.spacing, Spacing) else None

    @property
    def cores(self) -> int:
        from cellpipe.base.parallel import allotted_cores

        return self.workers or allotted_cores()

    def cluster(self, processes: bool = False) -> AbstractContextManager["Workers"]:
        from cellpipe.base.parallel import connected

        return connected(self.scheduler, self.cores, processes, say=self.warn)

    def progress(self, stage: str) -> None:
        """Say what is being done: at once on a terminal, and every half minute in a log."""
        if not self.quiet:
            console.show(stage)

    def counted[Item](self, frames: Iterable[Item], count: int) -> Iterator[Item]:
        """The frames, with their progress shown."""
        for done, frame in enumerate(frames, 1):
            self.progress(f"frame {done} of {count}")
            yield frame

    def warn(self, text: str) -> None:
        """Say something that --quiet must not hide."""
        console.say(text)


@dataclass(frozen=True)
class Reads(Common):
    """Options of every command that reads movies."""

    channel: str | None = _for_reading("the channel to read: its number from 0, or its name", "N|NAME")
    series: str | None = _for_reading("the position, well or scene to read: its number from 0, or its name", "N|NAME")
    axes: str | None = _for_reading(
        "the input's axes where its metadata is unclear, as in TYX", "AXES", type=parsed_by("reading", "parse_axes")
    )
    pattern: str | None = _for_reading("which files of a folder are the movie, as in '*_w1_*.tif'", "GLOB")
    columns: dict[str, str] | None = _for_reading(
        "the columns of a table of points", "frame=A,y=B,x=C", type=parsed_by("reading", "parse_columns")
    )
    labels: str | None = _for_reading(
        "a label image: that of a GEFF or TrackMate input, or edited masks for a result", "PATH"
    )
    foreground: Any = _for_reading(
        "the cells' values in a binary mask or class map; or 'labels' if each value is one cell",
        "N[,N]|labels",
        type=parsed_by("reading", "parse_foreground"),
    )
    background: int | None = _for_reading("the value of the masks' background", "N", type=number(int, 0))
    first_image: int | None = _for_reading(
        "the frame of --images that the first mask belongs to; a stack's count from 0", "N", type=number(int, 0)
    )

    @property
    def reading(self) -> "Reading":
        from cellpipe.io import Reading

        main_input = getattr(self, "input", None)
        return Reading(
            axes=self.axes,
            channel=self.channel,
            spacing=tuple(self.spacing) if self.spacing else None,
            unit=self.unit,
            interval=self.interval,
            series=self.series,
            pattern=self.pattern,
            columns=self.columns or {},
            labels=self.labels,
            foreground=self.foreground,
            background=self.background,
            first_image=self.first_image,
            main_input=main_input if isinstance(main_input, str) else None,
            workers=self.cores,
        )


@dataclass(frozen=True)
class Transforms(Reads):
    """Options of every command that turns one sequence into another."""

    input: str = input_option("masks")
    output: str = output_option("*.zarr, *.geff, *.tif, *.csv, *.xml, *.tar, or else a CTC folder")

    def writer(self, *other_inputs: str | None) -> Callable[["Sequence"], None]:
        return writer(self, self.output, self.input, self.labels, *other_inputs)

    def read(self, points: bool = True, relinks: bool = False) -> "Sequence":
        """The input.

        It may be mere `points` only if the work at hand can do without pixels. If that work `relinks` the objects,
        the input's own links need not be a valid lineage.
        """
        from cellpipe.io.readers import read_sequence, with_masks

        self.progress("reading")
        sequence = read_sequence(self.input, replace(self.reading, relinks=relinks))
        self.progress("working")
        return sequence if points else with_masks(sequence, self.input)


@dataclass(frozen=True)
class Segments(Transforms):
    """Options of every command that turns images into masks."""

    input: str = input_option("images")

    def open(self) -> "Source":
        from cellpipe.io import open_source

        return open_source(self.input, replace(self.reading, masks=False))


def writer(options: Common, output: str, *inputs: str | None) -> Callable[["Sequence"], None]:
    """Check the output before the work starts. The function returned writes it, with this command in its history."""
    from cellpipe.io import sequence_writer

    save = sequence_writer(output, force=options.force, inputs=filter(None, inputs), workers=options.cores)

    def write(sequence: "Sequence") -> None:
        options.progress("writing")
        command_line = shlex.join([console.command_name(), *sys.argv[1:]])
        sequence = replace(sequence, history=(*sequence.history, command_line))
        if save(sequence) is not sequence:
            options.warn("labels were renumbered to fit the output's format")

    return write


def summary(sequence: "Sequence") -> str:
    counts = f"{sequence.grid.frames} frames, {len(sequence.objects)} objects"
    lineage = sequence.lineage
    if lineage:
        counts += f", {len(lineage.tracks)} tracks, {lineage.divisions} divisions"
    return counts


def repair_summary(tracked: "Sequence", given: "Sequence") -> str:
    from cellpipe.masks.edit import count_repairs

    counts = count_repairs(tracked.objects, given.objects)
    return f"{summary(tracked)}; masks: " + ", ".join(f"{count} {kind}" for kind, count in counts.items())
