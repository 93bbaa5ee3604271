"""What the columns of a table of points mean, from the names that programs and people give them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from cellpipe.base.errors import InputError
from cellpipe.io import units

# Names are compared in small letters and digits alone, without their unit. Earlier patterns are preferred.
IMAGE_NUMBER = "imagenumber"  # CellProfiler's; it counts on from one movie to the next
FRAME_NAMES = ("frame", "framenumber", "frameindex", "frameid", "timepoint", IMAGE_NUMBER)
TIME_NAMES = (*FRAME_NAMES, "t", "time", "slice", "positiont")
_AFFIX = "(?:position|pos|centroid|cent(?:er|re)|location(?:center)?|areashapecenter|coord(?:inate)?|axis)?"
_AXIS_PATTERNS = ("{}", "locationcenter{}", f"{_AFFIX}{{}}{_AFFIX}", "{}m", ".+locationcenter{}")
_UNIT = re.compile(r"\((.*)\)|\[(.*)\]|[ _](px|pix|pixels?|scaled|[nuµμm\ufffd]m|microns?|ms|s|sec|min|h)$")


@dataclass(frozen=True)
class Column:
    """A column's place from 0, its header, its plain name, and its unit as the header spells it."""

    index: int
    header: str
    name: str
    unit: str | None

    @classmethod
    def of(cls, index: int, header: str) -> "Column":
        """Take a header apart.

        >>> Column.of(0, "Position X (µm)")
        Column(index=0, header='Position X (µm)', name='positionx', unit='µm')
        """
        text = header.strip().lower()
        match = _UNIT.search(text)
        unit = "".join(filter(None, match.groups())) if match else None
        return cls(index, header, re.sub("[^a-z0-9]", "", _UNIT.sub("", text)), unit)

    @property
    def is_length(self) -> bool:
        return units.length_unit(self.unit) is not None or self.unit == "scaled"

    @property
    def seconds(self) -> float | None:
        """Of its unit, if that is one of time."""
        return units.seconds(1, self.unit)


def meaning_of(header: str) -> str | None:
    """Which of "frame", "z", "y" and "x" a name stands for by itself, if any."""
    columns = [Column.of(0, header)]
    if named(columns, *TIME_NAMES):
        return "frame"
    return next((axis for axis in "zyx" if _named_axis(columns, axis)), None)


def named(columns: list[Column], *patterns: str) -> list[Column]:
    """The columns whose names match the first of the patterns that any does."""
    for pattern in patterns:
        if found := [column for column in columns if re.fullmatch(pattern, column.name)]:
            return found
    return []


def chosen_by_user(columns: list[Column], headers: Mapping[str, str]) -> dict[str, Column]:
    """Those of the columns that --columns names: by their header as it is or, failing that, in any case."""
    found = {}
    for meaning, header in headers.items():
        exact = [column for column in columns if column.header == header]
        similar = exact or [column for column in columns if column.header.casefold() == header.casefold()]
        if len(similar) > 1:
            raise InputError(
                f"columns {similar[0].index + 1} and {similar[1].index + 1} are both {header!r}; rename one"
            )
        if similar:
            found[meaning] = similar[0]
    return found


def axis_candidates(columns: list[Column]) -> dict[str, list[Column]]:
    """The columns that may be each axis. If they are numbered and not named, the time may be among them."""
    found = {axis: _named_axis(columns, axis) for axis in "zyx"}
    if found["x"]:
        return {axis: own for axis, own in found.items() if own}
    # scikit-image and napari number their axes, napari's with time first.
    numbered = sorted(named(columns, "centroid[0-2]", "axis[0-3]"), key=lambda column: column.name)
    found = {}
    if len(numbered) > 2 and numbered[0].name == "axis0" and not named(columns, *TIME_NAMES):
        found["frame"] = [numbered.pop(0)]
    return found | {axis: [column] for axis, column in zip("xyz", reversed(numbered))}


def time_candidates(columns: list[Column]) -> list[Column]:
    """The columns that may be the time, the likeliest first."""
    found = []
    for name in TIME_NAMES:
        own = sorted(named(columns, name), key=lambda column: column.unit is not None)
        if len(own) > 1 and own[0].unit == own[1].unit:
            raise both(own, "frame")
        found += own
    return found


def both(columns: list[Column], meaning: str) -> InputError:
    first, second = columns[:2]
    return InputError(
        f"columns {first.index + 1} and {second.index + 1} could both be {meaning}; "
        f"remove one, or choose as in --columns '{meaning}={first.header}'"
    )


def _named_axis(columns: list[Column], axis: str) -> list[Column]:
    return named(columns, *(pattern.format(axis) for pattern in _AXIS_PATTERNS))
