"""What all commands share: the grammar, the common options, and how they end."""

import argparse
import math
import os
import re
import shlex
import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

from argparse_dataclass import ArgumentParser

from cellpipe.base.errors import InputError
from cellpipe.base.version import __version__

if TYPE_CHECKING:
    from cellpipe.base.parallel import Workers
    from cellpipe.io import Reading, Source
    from cellpipe.model import Sequence

Item = TypeVar("Item")


def option(default: Any, text: str, metavar: str | None = None, **settings: Any) -> Any:
    """A field of an options class. Its help ends with its default."""
    shown = "" if default is None or isinstance(default, bool | tuple) else f" (default: {default})"
    return field(default=default, metadata={"help": text + shown, "metavar": metavar, **settings})


def number(kind: type, low: float, high: float = math.inf, *, above: bool = False) -> Callable[[str], Any]:
    """A parser of numbers from `low`, or `above` it, to `high`."""

    def parse(text: str) -> Any:
        try:
            value = kind(text)
        except ValueError:
            value = math.nan
        if not (low <= value <= high and math.isfinite(value)) or (above and value == low):
            what = f"{'whole ' * (kind is int)}number {'above' if above else 'from'} {low:g}"
            raise argparse.ArgumentTypeError(f"{text!r} is no {what}" + f" to {high:g}" * (high < math.inf))
        return value

    return parse


def several(parse: Callable[[str], Any], *counts: int) -> Callable[[str], tuple]:
    """A parser of values separated by commas: any number, or one of `counts`."""

    def parse_all(text: str) -> tuple:
        if len(parts := text.split(",")) not in counts and counts:
            raise argparse.ArgumentTypeError(f"{text!r} must be {' or '.join(map(str, counts))} values with commas")
        return tuple(map(parse, parts))

    return parse_all


def frame_range(text: str) -> tuple[int | None, ...]:
    if not (match := re.fullmatch(r"([0-9]*)[:-]([0-9]*)", text)):
        raise argparse.ArgumentTypeError(f"{text!r} is no range such as 10:50, 10: or :50")
    return tuple(int(end) if end else None for end in match.groups())


def one_for_each(inputs: list[str], given: list[str] | None, name: str) -> list[str | None]:
    """The values of a repeated option that goes with each input, or None for each."""
    if given and len(given) != len(inputs):
        raise InputError(f"{len(inputs)} inputs have {len(given)} {name}; give one for each")
    return [*given] if given else [None] * len(inputs)


def parsed_by(module: str, function: str) -> Callable[[str], Any]:
    """A parser of the library's. It is imported only if its option is given, so that --help stays quick."""

    def parse(text: str) -> Any:
        try:
            return getattr(import_module(f"cellpipe.io.{module}"), function)(text)
        except InputError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return parse


class Spacing(tuple[float, ...]):
    """The value of --spacing: a voxel's sides, which may have a unit."""

    unit: str | None = None


def _spacing(text: str) -> Spacing:
    sides, unit = parsed_by("units", "parse_spacing")(text)
    spacing = Spacing(sides)
    spacing.unit = unit
    return spacing


@dataclass(frozen=True)
class Common:
    """Options of every command."""

    force: bool = option(False, "replace an existing output")
    quiet: bool = option(False, "print no progress and no summary")
    workers: int | None = option(None, "threads to use (default: the job's cores)", "N", type=number(int, 1, 4096))
    scheduler: str | None = option(
        None, "a Dask scheduler's address or file, for segment-classic, tune-params and sweep-errors", "ADDRESS"
    )
    spacing: tuple[float, ...] | None = option(
        None, "a voxel's size, as in 0.65um,0.65um (default: from the input, else 1)", "[Z,]Y,X", type=_spacing
    )
    interval: float | None = option(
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

        return connected(self.scheduler, self.cores, processes)

    def progress(self, stage: str) -> None:
        """Say on a terminal what is being done."""
        if not self.quiet and sys.stderr.isatty():
            sys.stderr.write(f"{_name()}: {stage}...\x1b[K\r")
            sys.stderr.flush()

    def counted(self, frames: Iterable[Item], count: int) -> Iterator[Item]:
        """The frames, with their progress shown."""
        for done, frame in enumerate(frames, 1):
            self.progress(f"frame {done} of {count}")
            yield frame

    def warn(self, text: str) -> None:
        """Say something that --quiet must not hide."""
        _say(text)


@dataclass(frozen=True)
class Reads(Common):
    """Options of every command that reads movies."""

    axes: str | None = option(
        None,
        "the input's axes where its metadata is unclear, as in TYX",
        "AXES",
        type=parsed_by("reading", "parse_axes"),
    )
    channel: str | None = option(None, "the channel to read: its number from 0, or its name", "N|NAME")
    series: str | None = option(None, "the position, well or scene to read: its number from 0, or its name", "N|NAME")
    pattern: str | None = option(None, "which files of a folder are the movie, as in '*_w1_*.tif'", "GLOB")
    columns: dict[str, str] | None = option(
        None, "the columns of a table of points", "frame=A,y=B,x=C", type=parsed_by("reading", "parse_columns")
    )
    labels: str | None = option(None, "the label image of a GEFF or TrackMate input that does not name it", "PATH")

    @property
    def reading(self) -> "Reading":
        from cellpipe.io import Reading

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
            workers=self.cores,
        )


def input_option(what: str) -> Any:
    return option("-", f"{what}, in any format", "INPUT", args=["input"], nargs="?", type=str)


def output_option(what: str) -> Any:
    return option("-", what, "OUTPUT", args=["-o", "--output"])


@dataclass(frozen=True)
class Transforms(Reads):
    """Options of every command that turns one sequence into another."""

    input: str = input_option("masks")
    output: str = output_option("*.zarr, *.geff, *.tif, *.csv, *.xml, *.tar, or else a CTC folder")

    def writer(self, *other_inputs: str | None) -> Callable[["Sequence"], None]:
        return writer(self, self.output, self.input, self.labels, *other_inputs)

    def read(self, points: bool = True) -> "Sequence":
        """The input, which may be mere `points` only if the work at hand can do without pixels."""
        from cellpipe.io.readers import read_sequence, with_masks

        self.progress("reading")
        sequence = read_sequence(self.input, self.reading)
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
        sequence = replace(sequence, history=(*sequence.history, shlex.join([_name(), *sys.argv[1:]])))
        if save(sequence) is not sequence:
            options.warn("labels were renumbered to fit the output's format")

    return write


def summary(sequence: "Sequence") -> str:
    counts = f"{sequence.grid.frames} frames, {len(sequence.objects)} objects"
    lineage = sequence.lineage
    return counts + (f", {len(lineage.tracks)} tracks, {lineage.divisions} divisions" if lineage else "")


def repair_summary(tracked: "Sequence", given: "Sequence") -> str:
    from cellpipe.masks.edit import count_repairs

    counts = count_repairs(tracked.objects, given.objects)
    return f"{summary(tracked)}; masks: " + ", ".join(f"{count} {kind}" for kind, count in counts.items())


def _name() -> str:
    return os.path.basename(sys.argv[0])


def _say(text: str) -> None:
    line = "".join(letter if letter.isprintable() else " " for letter in f"{_name()}: {text}")
    sys.stderr.write("\x1b[K" * sys.stderr.isatty() + line + "\n")
    sys.stderr.flush()


Options = TypeVar("Options", bound=Common)


class _Parser(ArgumentParser):
    def add_argument(self, *names: str, **settings: Any) -> argparse.Action:
        if settings.get("type") == str | None:
            settings["type"] = str
        if settings.get("nargs") == "repeat":
            settings |= {"nargs": None, "action": "append", "default": None}
        return super().add_argument(*names, **settings)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see --help")


def _stop(signal_number: int, _: object) -> NoReturn:
    raise SystemExit(128 + signal_number)


def main_for(options: type[Options], run: Callable[[Options], str | None]) -> Callable[[], None]:
    """A command's entry point. The docstring of `options` is its help, and `run` returns its summary."""

    def main() -> None:
        # Work is spread over --workers by us; the libraries' own pools would ignore the job's share of the node.
        os.environ.update(dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1"))
        for name in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(name) != signal.SIG_IGN:
                signal.signal(name, _stop)
        about, _, example = (options.__doc__ or "").replace("\n    ", "\n").partition("\n\nExample")
        layout = argparse.RawDescriptionHelpFormatter
        parser = _Parser(options, _name(), description=about, epilog=f"Example{example}", formatter_class=layout)
        parser.add_argument("--version", action="version", version=f"cellpipe {__version__}")
        status = 0
        try:
            chosen = parser.parse_args()
            if (line := run(chosen)) and not chosen.quiet:
                _say(line)
        except InputError as error:
            _say(str(error))
            sys.exit(2)
        except BrokenPipeError:
            status = 128 + signal.SIGPIPE
        except OSError as error:
            status = 2
            _say(f"{error.filename or 'standard output'}: {error.strerror}; check the path, its rights and free space")
        except (MemoryError, BrokenExecutor):
            status = 1
            _say("out of memory; give the job more, or use fewer --workers")
        except SystemExit as stop:
            status = int(stop.code or 0)
        if status:
            os._exit(status)  # at once: a worker may be deep in compiled code, and stdout may be closed

    return main
