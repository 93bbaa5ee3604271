"""CSV files: points as spreadsheets and detectors save them, and a row for each object of a sequence."""

import csv
import re
from itertools import islice
from pathlib import Path

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.io.atomic import starts
from cellpipe.model import Sequence

_TIMES = ("frame", "framenumber", "frameindex", "frameid", "timepoint", "imagenumber", "t", "time", "slice")
_AROUND_AN_AXIS = "(?:position|pos|centroid|cent(?:er|re)|location(?:center)?|areashapecenter|coord(?:inate)?|axis)?"
_UNIT = r"\(.*\)|\[.*\]|[ _](?:px|pix|pixels?|[nuµμm\ufffd]m|s|sec|min)$"


def is_ours(path: Path) -> bool:
    return starts(path, lambda start: re.match(rb"(track|label),frame,(z,)?y,x,", start))


def write(sequence: Sequence, path: Path, workers: int) -> None:
    """Undefined values are left empty."""
    table = sequence.to_table()
    with path.open("w", newline="") as file:
        file.write(",".join(table) + "\n")
        for start in range(0, len(sequence.objects), 1 << 16):
            parts = (column[start : start + (1 << 16)] for column in table.values())
            rows = zip(*(map(str, part.tolist()) for part in parts))
            file.write("".join(",".join(row) + "\n" for row in rows).replace("nan", ""))


def read(path: Path, spacing: tuple[float, ...] = ()) -> Sequence:
    """Points; with their lineage if the file has our columns "id" and "previous_id"."""
    from cellpipe.io.graph import Graph

    lines = path.read_text("utf-8-sig", "replace").splitlines()
    start, mark, columns = _header(lines)
    rows = enumerate(csv.reader(lines[start + 1 :], delimiter=mark), start + 2)
    cells = [(n, [row[c] if c < len(row) else "" for c in columns.values()]) for n, row in rows if "".join(row).strip()]
    # TrackMate repeats its header in three more forms.
    while cells and cells[0][0] < start + 5 and not re.search("[0-9]", "".join(cells[0][1])):
        del cells[0]
    _check_commas(cells, mark, sum(axis in columns for axis in "zyx"))
    table = dict(
        zip(columns, np.array([_numbers(line, row, columns) for line, row in cells]).reshape(-1, len(columns)).T)
    )
    position, edges = np.stack([table[axis] for axis in "zyx" if axis in table], axis=1), None
    if "previousid" in table:
        edges = np.stack([table["previousid"], table["id"]], axis=1)[table["previousid"] >= 0].astype(int)
    return Graph(table.get("id", np.arange(len(cells))).astype(int), table["frame"], position, edges).as_points(spacing)


def _header(lines: list[str]) -> tuple[int, str, dict[str, int]]:
    """The header's line, the separator, and the columns by their meaning."""
    for number, line in enumerate(islice(lines, 50)):
        mark = max(",;\t", key=line.count)
        names = [name.strip().lower() for name in next(csv.reader([line], delimiter=mark), [])]
        names = [name if (bare := re.sub(_UNIT, "", name).strip()) in names else bare for name in names]
        if {"y", "x"} <= (columns := _columns([re.sub("[^a-z0-9]", "", name) for name in names])).keys():
            if "frame" not in columns:
                raise InputError(f"line {number + 1} names no column for the time; call one 'frame'")
            return number, mark, columns
    raise InputError("no line names the columns frame, x and y (and z); add one, and save it as CSV in UTF-8")


def _columns(names: list[str]) -> dict[str, int]:
    def named(*patterns: str) -> list[int]:
        found = ([i for i, name in enumerate(names) if re.fullmatch(pattern, name)] for pattern in patterns)
        return next(filter(None, found), [])

    found = {axis: named(axis, f"{_AROUND_AN_AXIS}{axis}{_AROUND_AN_AXIS}", f"{axis}m") for axis in "zyx"}
    found["frame"] = named(*_TIMES, "positiont")
    if not found["x"]:  # scikit-image and napari number their axes, napari's with time first
        numbered = sorted(named("centroid[0-2]", "axis[0-3]"), key=names.__getitem__)
        if len(numbered) > 2 and names[numbered[0]] == "axis0" and not found["frame"]:
            found["frame"] = [numbered.pop(0)]
        found |= {axis: [column] for axis, column in zip("xyz", reversed(numbered))}
    elif not found["z"] and found["frame"] != named("slice"):  # ImageJ's hyperstacks
        found["z"] = named("slice")
    if "previousid" in names and "id" in names:
        found |= {name: named(name) for name in ("id", "previousid")}
    if twice := next((name for name, columns in found.items() if len(columns) > 1), None):
        raise InputError("columns {} and {} could both be {}; remove one".format(*np.add(found[twice][:2], 1), twice))
    return {name: columns[0] for name, columns in found.items() if columns}


def _check_commas(cells: list[tuple[int, list[str]]], mark: str, axes: int) -> None:
    """A comma in a number is a decimal one, unless it or a point may group thousands."""
    if commas := [(line, text) for line, row in cells for text in row if "," in text]:
        grouped = all(re.fullmatch(r"\s*-?[1-9][0-9]{0,2},[0-9]{3}\s*", text) for _, text in commas)
        if any("." in text for _, row in cells for text in row) or (
            grouped and mark != ";" and len(commas) < 0.9 * axes * len(cells)
        ):
            raise InputError("line {} has {!r}, and thousands may be grouped; save plain numbers".format(*commas[0]))


def _numbers(line: int, row: list[str], columns: dict[str, int]) -> list[float]:
    values = []
    for name, text in zip(columns, row):
        try:
            values.append(float(text.replace(",", ".").replace("−", "-")))
        except ValueError:
            values.append(np.nan)
        if not abs(values[-1]) < 1e15:
            raise InputError(f"line {line} has {text[:30]!r} as its {name}; give a plain number, or remove the line")
    return values
