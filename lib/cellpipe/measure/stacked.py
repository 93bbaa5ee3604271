"""The tables of several results, one below the other, as CSV."""

import pickle
import re
import tempfile
from collections.abc import Iterator
from typing import Self

import numpy as np

from cellpipe.measure.object_table import Table

ROWS_AT_ONCE = 1 << 14
NUMBER = "%.12g"  # a 16-bit mean to a millionth, and no noise from the last bits
IN_MEMORY = 1 << 25  # bytes; more wait in scratch space

# What a spreadsheet would run as a formula, or turn into a number, a date or a truth value.
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_VALUE = re.compile(r"[\d\s.,:/%$()eE+-]*\d[\d\s.,:/%$()+-]*|true|false", re.IGNORECASE)


class StackedTable:
    """Parts wait outside memory until all are there, since the header needs the columns of every one."""

    def __enter__(self) -> Self:
        self._file = tempfile.SpooledTemporaryFile(IN_MEMORY)
        self._pieces = 0
        self._columns: dict[str, None] = {}
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def add(self, source: dict[str, str], table: Table) -> None:
        """Add a table's rows, after some columns that say where all of them came from."""
        self._columns |= dict.fromkeys([*source, *table])
        rows = max(map(len, table.values()), default=0)
        for first in range(0, rows, ROWS_AT_ONCE):
            piece = {name: column[first : first + ROWS_AT_ONCE] for name, column in table.items()}
            pickle.dump((source, piece), self._file, pickle.HIGHEST_PROTOCOL)
            self._pieces += 1

    def csv(self) -> Iterator[bytes]:
        """The text in UTF-8, piece by piece. A value that is not defined is left empty."""
        yield (",".join(self._columns) + "\n").encode()
        self._file.seek(0)
        for _ in range(self._pieces):
            source, piece = pickle.load(self._file)
            yield self._lines(source, piece).encode(errors="surrogateescape")

    def _lines(self, source: dict[str, str], piece: Table) -> str:
        """One format for a whole line is several times faster than a call for each cell."""
        formats = []
        cells = []
        for name in self._columns:
            if name in piece:
                form, values = _formatted(piece[name])
                formats.append(form)
                cells.append(values)
            else:
                formats.append(text_cell(source.get(name, ""), is_path=name == "source").replace("%", "%%"))
        line = ",".join(formats) + "\n"
        return "".join([line % row for row in zip(*cells)])


def _formatted(column: np.ndarray) -> tuple[str, list]:
    """A format, and the values to put into it."""
    if column.dtype.kind in "biu":
        return "%d", column.tolist()
    if column.dtype.kind != "f":
        cell_of = {text: text_cell(text) for text in set(column.tolist())}
        return "%s", [cell_of[text] for text in column.tolist()]
    if not np.isnan(column).any():
        return NUMBER, column.tolist()
    return "%s", [NUMBER % value if value == value else "" for value in column.tolist()]


def text_cell(text: str, is_path: bool = False) -> str:
    """A user's text, such that a spreadsheet runs no formula from it. A path stays one, and is never read as a number.

    >>> text_cell("=GFP"), text_cell("+ve.zarr", is_path=True), text_cell("1-2", is_path=True), text_cell("a,b")
    ("'=GFP", './+ve.zarr', './1-2', '"a,b"')
    """
    if is_path and text != "-" and not text.startswith("/") and (_FORMULA.match(text) or _VALUE.fullmatch(text)):
        text = f"./{text}"
    elif not is_path and _FORMULA.match(text):
        text = f"'{text}"
    if re.search(r'[",;\t\r\n]', text):
        return '"' + text.replace('"', '""') + '"'
    return text
