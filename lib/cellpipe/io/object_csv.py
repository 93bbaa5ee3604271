"""Writing a sequence as CSV, with a row for each object. `spreadsheet` reads it."""

import re
from pathlib import Path

import numpy as np

from cellpipe.io.atomic import starts
from cellpipe.model import Sequence, exports

ROWS_AT_ONCE = 1 << 16
_OUR_HEADER = re.compile(
    rb"(track|label),frame,(z,)?y,x,(size|row)"
    rb"(,(parent|id|previous_id|repair|cell_chance|corrected|(division_)?confidence|time_min|speed"
    rb"|([zyx]|size|speed)_([nucm]?m|scaled|px)([23]|_per_min)?))*\n"
)


def is_ours(path: Path) -> bool:
    """Whether a table has our columns, and none that a user added."""
    return starts(path, _OUR_HEADER.match)


def write(sequence: Sequence, path: Path, workers: int) -> None:
    """Undefined values are left empty, and marks are 0 or 1."""
    order = exports.table_order(sequence)
    with path.open("w", newline="") as file:
        file.write(",".join(exports.object_table(sequence, order[:0])) + "\n")
        for first in range(0, len(order), ROWS_AT_ONCE):
            table = exports.object_table(sequence, order[first : first + ROWS_AT_ONCE])
            columns = (column.astype(np.uint8) if column.dtype == bool else column for column in table.values())
            rows = zip(*(map(str, column.tolist()) for column in columns))
            file.write("".join(",".join(row) + "\n" for row in rows).replace("nan", ""))
