"""Rows of values as text."""

import csv
import io
from typing import Any

Row = dict[str, Any]


def as_csv(rows: list[Row], columns: list[str]) -> str:
    """A table with a header. Text cells are paths, so "./" keeps a spreadsheet from running one as a formula."""

    def cell(value: Any) -> Any:
        return f"./{value}" if isinstance(value, str) and value != "-" and value[:1] in "=+-@\t\r" else value

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [columns, *([cell(row.get(key)) for key in columns] for row in rows)]
    )
    return text.getvalue()


def with_means(rows: list[Row], name: str) -> list[Row]:
    """The rows and one more, called "mean" in the column `name`, with the means of the defined values."""
    columns = {key: [row[key] for row in rows if row[key] is not None] for key in rows[0] if key != name}
    return [*rows, {name: "mean"} | {key: sum(values) / len(values) for key, values in columns.items() if values}]


def as_lines(scores: Row) -> str:
    """One score a line, for reading."""

    def shown(name: str, value: float | None) -> str:
        return "undefined" if value is None else f"{value:.15g}" if name.startswith("AOGM") else f"{value:.6f}"

    return "".join(f"{name:11}{shown(name, value)}\n" for name, value in scores.items())
