"""The measurements of one result or of many, as CSV files."""

import re
import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np

from cellpipe.api.measuring import Absence
from cellpipe.base.errors import InputError
from cellpipe.io.atomic import STANDARD_OUTPUT, Output, staged, starts
from cellpipe.measure.measurements import Measurements
from cellpipe.measure.object_table import Table
from cellpipe.measure.quality import compared
from cellpipe.measure.stacked import StackedTable

_OUR_HEADER = re.compile(
    rb"(source,series,)?((track|label),frame,(z,)?y,x,|track,parent,root,|frame,time_min,objects|status,note)"
    rb"|source,series\n"  # of a plate on which every job failed
)
_OUR_COLUMN = re.compile(
    r"(source|series|track|label|frame|[zyx]|size|row|parent|id|previous_id|speed|corrected|repair|cell_chance|time"
    r"|((division|lowest|mean)_)?confidence|cell|root|generation|drawn|on_(z_)?border|(major|middle|minor)_axis"
    r"|eccentricity|orientation_deg|perimeter|circularity|solidity|(ring|mean|first|last)_size|(first|last)_frame"
    r"|(mean|sum|std|min|max|saturated|background|ring|saturated_share|name)_c[0-9]+|origin|fate|objects|path"
    r"|(median_)?cycle|displacement|straightness|growth|cells|births|entered|appeared|divisions|left|vanished|losses"
    r"|(covered|one_frame|vanished|short_cycle|repaired)_share|status|note|(empty_)?frames|objects_(first|last)"
    r"|tracks|cycles)(_([nucm]?m|scaled|px)[23]?)?((_per)?_(min|h|frames?))?"
)


@dataclass
class Totals:
    """What was written, for a summary."""

    objects: int = 0
    tracks: int = 0
    statuses: Counter[str] = field(default_factory=Counter)
    absent: list[str] = field(default_factory=list)
    lacks_interval: bool = False
    lacks_depth: bool = False
    channel_names: tuple[str, ...] = ()


class TableFiles:
    """The places for some tables, which are checked now and filled together.

    Parameters
    ----------
    targets
        A path, or "-" for standard output, for any of "objects", "tracks", "frames" and "quality".
    inputs
        Paths that must survive.
    """

    def __init__(self, targets: Mapping[str, str], force: bool, inputs: Iterable[str]) -> None:
        self.kinds = list(targets)
        self.outputs = {}
        inputs = tuple(inputs)
        places = set()
        for kind, target in targets.items():
            place = "-" if target in STANDARD_OUTPUT else Path(target).resolve()
            if place in places:
                raise InputError(f"{target}: cannot take two tables; name a file for each")
            places.add(place)
            if target in STANDARD_OUTPUT:
                continue
            if Path(target).suffix.lower() != ".csv":
                raise InputError(f"{target}: the table of {kind} is written as CSV; give a name that ends in .csv")
            self.outputs[kind] = Output(Path(target), _is_ours, force, inputs)

    def write(self, results: Iterable[tuple[str, Measurements | Absence]], with_source: bool) -> Totals:
        """Measure the results one at a time, and write all tables or none."""
        totals = Totals()
        with ExitStack() as stack:
            tables = {kind: stack.enter_context(StackedTable()) for kind in self.kinds}
            sources = []
            qualities = []
            for name, result in results:
                _count(totals, name, result)
                series = None if isinstance(result, Absence) else result.sequence.grid.series
                sources.append({"source": name, "series": series or ""} if with_source else {})
                for kind in self.kinds:
                    if kind == "quality":
                        qualities.append(asdict(result) if isinstance(result, Absence) else result.quality)
                    else:
                        tables[kind].add(sources[-1], {} if isinstance(result, Absence) else _table(name, result, kind))
            for source, row in zip(sources, compared(qualities)):
                totals.statuses[row["status"]] += 1
                tables["quality"].add(source, {column: np.array([value]) for column, value in row.items()})
            self._save(tables)
        return totals

    def _save(self, tables: dict[str, StackedTable]) -> None:
        if self.outputs:
            with staged(*self.outputs.values()) as paths:
                for kind, path in zip(self.outputs, paths):
                    with path.open("wb") as file:
                        file.writelines(tables[kind].csv())
        for kind in tables.keys() - self.outputs.keys():
            sys.stdout.buffer.writelines(tables[kind].csv())
            sys.stdout.buffer.flush()


def _is_ours(path: Path) -> bool:
    """Whether a table is one of ours, with no column that a user added."""

    def has_our_columns(start: bytes) -> bool:
        names = start.partition(b"\n")[0].decode(errors="replace").split(",")
        return bool(_OUR_HEADER.match(start)) and all(map(_OUR_COLUMN.fullmatch, names))

    return starts(path, has_our_columns)


def _table(name: str, result: Measurements, kind: str) -> Table:
    if kind == "tracks" and result.sequence.lineage is None:
        raise InputError(f"{name}: has no lineage, which --tracks needs; run track-graph first")
    return getattr(result, kind)


def _count(totals: Totals, name: str, result: Measurements | Absence) -> None:
    if isinstance(result, Absence):
        totals.absent.append(name)
        return
    names = result.channel_names
    if any(ours and theirs and ours != theirs for ours, theirs in zip(names, totals.channel_names)):
        raise InputError(
            f"{name}: its images have the channels {', '.join(names)}, and an earlier result's "
            f"{', '.join(totals.channel_names)}, so one column would mix them; measure them apart"
        )
    sequence = result.sequence
    totals.channel_names = names if any(names) else totals.channel_names
    totals.objects += len(sequence.objects)
    totals.tracks += 0 if sequence.lineage is None else len(sequence.lineage.tracks)
    totals.lacks_interval |= sequence.grid.interval is None
    totals.lacks_depth |= sequence.grid.ndim == 3 and not sequence.grid.spacing_known
