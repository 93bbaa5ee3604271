"""Corrections as CSV, with the columns action, frame, [z,] y, x, to_frame, [to_z,] to_y, to_x."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.io.faults import blame
from cellpipe.io.sheet import Sheet
from cellpipe.model import Correction, Grid
from cellpipe.model.corrections import WITHIN_A_FRAME

_NEEDED = ("action", "frame", "y", "x")
_NUMBERS = ("frame", "z", "y", "x", "to_frame", "to_z", "to_y", "to_x")


def read_corrections(path: str | Path, grid: Grid | None = None) -> tuple[Correction, ...]:
    """Read a file of corrections, each with its line number.

    Parameters
    ----------
    path
        A CSV file. Its columns may come in any order, and others are ignored.
    grid
        If given, a correction outside this movie's frames or pixels is refused.
    """
    if not Path(path).is_file():
        raise InputError(f"{path}: no such file; check the path")
    with blame(str(path)):
        return _of_sheet(Sheet.read(path, _is_header), grid)


def _is_header(header: list[str]) -> bool:
    return set(_NEEDED) <= set(map(_plain, header))


def _of_sheet(sheet: Sheet | None, grid: Grid | None = None) -> tuple[Correction, ...]:
    if sheet is None:
        raise InputError("no line names the columns action, frame, y and x; add one, and save it as CSV in UTF-8")
    names = [_plain(text) for text in sheet.header]
    known = [name for name in ("action", *_NUMBERS) if name in names]
    if twice := [name for name in known if names.count(name) > 1]:
        raise InputError(f"line {sheet.header_line} names two columns {twice[0]}; remove one")
    column = {name: names.index(name) for name in known}
    sheet.check_widths(column.values())
    sheet.check_commas(index for name, index in column.items() if name[-1] in "zyx")
    values = {name: np.full(len(sheet), np.nan) for name in _NUMBERS}
    for name in known[1:]:
        values[name] = sheet.numbers(column[name], name, optional=name not in _NEEDED)

    corrections = []
    for row, (line, action) in enumerate(zip(sheet.lines, sheet.texts(column["action"]))):
        with blame(f"line {line}"):
            correction = _correction(action.lower(), {name: float(own[row]) for name, own in values.items()}, grid)
            corrections.append(replace(correction, line=line))
    return tuple(corrections)


def as_text(corrections: Iterable[Correction], ndim: int) -> str:
    """The content of a file of corrections for frames with `ndim` axes.

    >>> print(as_text([Correction("end", 3, (10, 12.5))], 2), end="")
    action,frame,y,x,to_frame,to_y,to_x
    end,3,10,12.5,,,
    """
    names = ["frame", *"zyx"[-ndim:]]
    rows = [["action", *names, *(f"to_{name}" for name in names)]]
    for correction in corrections:
        cells = [f"{value:.10g}" for frame, place in correction.ends for value in (frame, *place)]
        rows.append([correction.action, *cells] + [""] * (2 * len(names) - len(cells)))
    return "".join(",".join(row) + "\n" for row in rows)


def _plain(header: str) -> str:
    return re.sub("[ _-]+", "_", header.strip().lower())


def _correction(action: str, row: dict[str, float], grid: Grid | None) -> Correction:
    frame, place = _end(row, "", grid)
    if all(np.isnan(row[name]) for name in ("to_frame", "to_y", "to_x")):
        return Correction(action, frame, place)
    if action in WITHIN_A_FRAME and np.isnan(row["to_frame"]):
        row = row | {"to_frame": frame}
    to_frame, to_place = _end(row, "to_", grid)
    if len(to_place) != len(place):
        raise InputError("only one of its places has a z; fill both z and to_z")
    return Correction(action, frame, place, to_frame, to_place)


def _end(row: dict[str, float], prefix: str, grid: Grid | None) -> tuple[int, tuple[float, ...]]:
    """The frame and the place in the columns whose names begin with `prefix`."""
    frame = row[f"{prefix}frame"]
    z = row[f"{prefix}z"]
    axes = "yx" if np.isnan(z) else "zyx"
    if grid is not None:
        axes = grid.axes
        if grid.ndim == 2 and not np.isnan(z) and z != 0:
            raise InputError(f"its {prefix}z is {z:g}, but the movie is 2D; leave it empty")
    if empty := [prefix + name for name in ("frame", *axes) if np.isnan(row[prefix + name])]:
        raise InputError(f"it has no {empty[0]}; fill it in")
    if frame % 1:
        raise InputError(f"its {prefix}frame is {frame:g}; give the frame's whole number")
    place = tuple(row[prefix + axis] for axis in axes)
    if grid is not None:
        _check_inside(int(frame), place, grid)
    return int(frame), place


def _check_inside(frame: int, place: tuple[float, ...], grid: Grid) -> None:
    if frame not in grid.numbers:
        raise InputError(f"there is no frame {frame}, only {grid.span}; check that the file is this movie's")
    if grid.of_points:
        return
    for axis, value, size in zip(grid.axes, place, grid.shape):
        if not 0 <= round(value) < size:
            raise InputError(f"{axis}={value:g} lies outside the movie, whose {axis} is 0 to {size - 1}; give pixels")
