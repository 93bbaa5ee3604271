"""A table of text as spreadsheets and other programs save it: with any separator, title lines and decimal commas."""

import csv
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cellpipe.base.errors import InputError

SEPARATORS = ",;\t|"
TITLE_LINES = 50  # that may stand above the header
LARGEST_VALUE = 1e15
_GROUPED = re.compile(r"\s*-?[1-9][0-9]{0,2},[0-9]{3}\s*")
_MOSTLY = 0.9  # of the numbers have decimals, where the comma is a decimal one


@dataclass(frozen=True)
class Sheet:
    """The rows below a header, without the empty ones, and the line in which each begins."""

    header: list[str]
    header_line: int
    separator: str
    rows: list[list[str]]
    lines: list[int]
    ends_in_mid_line: bool

    @classmethod
    def read(cls, path: str | Path, is_header: Callable[[list[str]], bool]) -> "Sheet | None":
        """Read a file in UTF-8. None if none of its first lines `is_header`."""
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            for number, line in zip(range(1, TITLE_LINES + 1), file):
                separator = max(SEPARATORS, key=line.count)
                header = [name.strip() for name in next(csv.reader([line], delimiter=separator), [])]
                if is_header(header):
                    below = file.readlines()
                    rows, lines = _rows(below, separator, number)
                    return cls(header, number, separator, rows, lines, bool(below) and not below[-1].endswith("\n"))
        return None

    def __len__(self) -> int:
        return len(self.rows)

    def where(self, keep: Iterable[object]) -> "Sheet":
        """The rows that `keep` marks."""
        kept = [index for index, marked in enumerate(keep) if marked]
        return replace(self, rows=[self.rows[i] for i in kept], lines=[self.lines[i] for i in kept])

    def texts(self, column: int) -> list[str]:
        return [row[column].strip() if column < len(row) else "" for row in self.rows]

    def check_widths(self, needed: Iterable[int]) -> None:
        """Refuse a last row that breaks off, and any with more cells than the header, whose values may be shifted."""
        width = len(self.header)
        if self.ends_in_mid_line and len(self) > 1 and len(self.rows[-1]) < min(map(len, self.rows[:-1])):
            raise InputError(f"line {self.lines[-1]} is cut short; copy or save the file again")
        # A separator at the line's end is harmless, unless the cell before it could be another's spilt half.
        may_end_empty = width - 1 in needed or len({len(row) for row in self.rows}) == 1
        for line, row in zip(self.lines, self.rows):
            if len(row) > width and not (may_end_empty and not "".join(row[width:]).strip()):
                raise InputError(
                    f"line {line} has {len(row)} values, but the header names {width} columns; "
                    f"name every column, and put quotes around a value with {self.separator!r} in it"
                )

    def check_commas(self, columns: Iterable[int]) -> None:
        """A comma in these columns of numbers is a decimal one, unless it or a point may group thousands."""
        columns = list(columns)
        cells = [(line, text) for column in columns for line, text in zip(self.lines, self.texts(column))]
        with_comma = sorted((line, text) for line, text in cells if "," in text)
        if not with_comma:
            return
        both_marks = any("." in text for _, text in cells)
        all_in_threes = all(_GROUPED.fullmatch(text) for _, text in with_comma)
        few = len(with_comma) < _MOSTLY * len(cells)
        if both_marks or (all_in_threes and few and self.separator != ";"):
            line, text = with_comma[0]
            raise InputError(f"line {line} has {text!r}, and thousands may be grouped; save plain numbers")

    def numbers(self, column: int, meaning: str, optional: bool = False) -> np.ndarray:
        """A column's values. If they are `optional`, an empty cell is NaN."""
        texts = self.texts(column)
        values = np.array([as_number(text) for text in texts], float)
        for index in np.flatnonzero(~(np.abs(values) < LARGEST_VALUE)).tolist():
            if not (optional and texts[index].lower() in ("", "nan", "na")):
                raise InputError(
                    f"line {self.lines[index]} has {texts[index][:30]!r} as its {meaning}; "
                    "give a plain number, or remove the line"
                )
        return values


def as_number(text: str) -> float:
    """A cell's value, or NaN."""
    try:
        return float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        return np.nan


def _rows(text: Iterable[str], separator: str, lines_above: int) -> tuple[list[list[str]], list[int]]:
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True)
    rows = []
    lines = []
    line = lines_above + 1
    try:
        for row in reader:
            if "".join(row).strip():
                rows.append(row)
                lines.append(line)
            line = lines_above + reader.line_num + 1
    except csv.Error:
        raise InputError(f"line {line} has a quotation mark that does not enclose a whole value; mend it") from None
    return rows, lines
