"""Rows of values as text."""

import csv
import io
from typing import Any

Row = dict[str, Any]

_BEGINS_A_FORMULA = tuple("=+-@\t\r")


def as_csv(rows: list[Row], columns: list[str]) -> str:
    """A table with a header. Text cells are paths, so "./" keeps a spreadsheet from running one as a formula."""

    def cell(value: Any) -> Any:
        looks_like_a_formula = isinstance(value, str) and value != "-" and value.startswith(_BEGINS_A_FORMULA)
        return f"./{value}" if looks_like_a_formula else value

    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([cell(row.get(key)) for key in columns] for row in rows)
    return text.getvalue()


def with_means(rows: list[Row], name: str) -> list[Row]:
    """The rows and one more, called "mean" in the column `name`, with the means of the defined values."""
    means: Row = {name: "mean"}
    for key in rows[0]:
        values = [row[key] for row in rows if row[key] is not None]
        if key != name and values:
            means[key] = sum(values) / len(values)
    return [*rows, means]


def as_lines(scores: Row) -> str:
    """One score a line, for reading."""

    def shown(name: str, value: float | None) -> str:
        if value is None:
            return "undefined"
        return f"{value:.15g}" if name.startswith("AOGM") else f"{value:.6f}"

    return "".join(f"{name:11}{shown(name, value)}\n" for name, value in scores.items())
