"""The text that `evaluate` writes, and how to know it again."""

import json
import re
from collections.abc import Iterable
from itertools import islice
from typing import Literal

from cellpipe.base.errors import InputError
from cellpipe.io.tables import as_csv, as_lines, with_means
from cellpipe.metrics.listing import COLUMNS, list_errors
from cellpipe.metrics.scores import MEASURES, Evaluation

ROWS_AT_ONCE = 1 << 16

_MEASURE = "(?:" + "|".join(map(re.escape, MEASURES)) + ")"
_OWN_FORMS = (
    rf"(?:{_MEASURE} +(?:undefined|[-+.e0-9]+)\n)*\Z",  # a score a line; or an empty file
    rf'\{{(?:"sequence": "(?:[^"\\]|\\.)*", )?(?:"{_MEASURE}": [-+.a-z0-9]+(?:, )?)+\}}\n',
    rf"sequence(?:,{_MEASURE})+\n",
    rf"(?:sequence,)?{','.join(COLUMNS)}\n",
)


def is_ours(start: bytes) -> bool:
    """Whether a file that starts so holds scores or errors as `Sheets` writes them, and may thus be replaced.

    >>> is_ours(b"TRA        0.990000\\n"), is_ours(b"frame,y,x\\n")
    (True, False)
    """
    return any(re.match(form.encode(), start) for form in _OWN_FORMS)


class Sheets:
    """The scores of some results, and their errors if these are wanted."""

    def __init__(self, measures: list[str], several: bool, with_errors: bool) -> None:
        self.measures = measures
        self.several = several
        self.with_errors = with_errors
        self.rows: list[dict] = []
        self.error_columns = ["sequence", *COLUMNS] if several else list(COLUMNS)
        self.error_parts = [as_csv([], self.error_columns)]

    def add(self, name: str, evaluation: Evaluation) -> None:
        """Score one result. Nothing of its movie is kept."""
        self.rows.append({"sequence": name} | evaluation.scores(self.measures))
        if not self.with_errors:
            return
        if evaluation.matching is None:
            raise InputError(f"--errors needs all cells marked, and the truth of {name} has only outlines; give NN_GT")
        errors: Iterable[dict] = ({"sequence": name} | error for error in list_errors(evaluation))
        while part := list(islice(errors, ROWS_AT_ONCE)):
            _header, _, text = as_csv(part, self.error_columns).partition("\n")
            self.error_parts.append(text)

    def errors(self) -> bytes:
        return _encoded("".join(self.error_parts))

    def scores(self, form: Literal["json", "csv", "lines", "defined"]) -> bytes:
        """One JSON object for each result; a table; or for a single result a line for each, or each defined, score."""
        if form == "json":
            keys = ["sequence", *self.measures] if self.several else self.measures
            return _encoded("".join(json.dumps({key: row[key] for key in keys}) + "\n" for row in self.rows))
        if form == "csv" or self.several:
            rows = with_means(self.rows, "sequence") if self.several else self.rows
            return _encoded(as_csv(rows, ["sequence", *self.measures]))
        (row,) = self.rows
        shown = [name for name in self.measures if form == "lines" or row[name] is not None]
        return _encoded(as_lines({name: row[name] for name in shown}))


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")  # paths need not be UTF-8
