"""What the page knows about a result and its truth, apart from pixels. web/data.js reads it."""

import hashlib
from typing import Any

import numpy as np

from cellpipe.masks.edit import repairs
from cellpipe.metrics import Evaluation
from cellpipe.metrics.listing import list_errors
from cellpipe.model import Sequence
from cellpipe.model.runs import overlaps
from cellpipe.model.sequence import REPLACED
from cellpipe.view import charts, trees
from cellpipe.view.doubts import doubts
from cellpipe.view.origin import Origin
from cellpipe.view.places import handles, named_objects

Table = dict[str, Any]

TENTHS = 10  # centroids are stored as whole tenths of a pixel
THOUSANDTHS = 1000  # and chances as whole thousandths, with -1 for none
CHANCES = ("confidence", "division_confidence")


def tables(sequence: Sequence, origin: Origin, evaluation: Evaluation | None) -> Table:
    """The page's tables, of plain values and numpy arrays."""
    found: Table = {
        "title": origin.title,
        "identity": _identity(sequence),
        "command": origin.next_command(sequence),
        "grid": _grid(sequence),
        "result": _objects(sequence) | _details(sequence),
        "tracks": _tracks(sequence),
        "dropped": _dropped(sequence),
        "doubts": [vars(doubt) | {"chance": round(doubt.chance, 3)} for doubt in doubts(sequence)],
        "corrections": _corrections(sequence),
        "charts": charts.charts(sequence),
    }
    if evaluation:
        found["scores"] = {name: score for name, score in evaluation.scores().items() if score is not None}
    if evaluation and evaluation.truth.markers:
        found["truth"] = _objects(evaluation.truth.markers)
        found["errors"] = _errors(evaluation)
    return found


def _parents(sequence: Sequence) -> np.ndarray:
    return sequence.lineage.parent if sequence.lineage else np.full(len(sequence.objects), -1)


def _identity(sequence: Sequence) -> str:
    """A name for the masks and links, under which a browser keeps the work on them."""
    digest = hashlib.sha256(repr((sequence.grid.shape, sequence.grid.numbers, sequence.corrections)).encode())
    for column in (sequence.objects.frame, sequence.objects.area, sequence.place, _parents(sequence)):
        digest.update(np.ascontiguousarray(column, float).tobytes())
    return digest.hexdigest()[:24]


def _grid(sequence: Sequence) -> Table:
    grid = sequence.grid
    unit, pixel = charts.length_unit(sequence)
    size_unit, voxel = charts.sizes(sequence)
    return {
        "shape": grid.shape,
        "numbers": list(grid.numbers),
        "minutes": grid.minutes if grid.interval else None,
        "scale": grid.scale,
        "length": {"unit": unit, "pixel": pixel},
        "size": {"unit": size_unit, "voxel": voxel},
        "isPoints": sequence.is_points,
    }


def _objects(sequence: Sequence) -> Table:
    """The columns that a result and a truth share. "back" is how many objects earlier the parent stands, or 0."""
    parent = _parents(sequence)
    return {
        "bounds": sequence.objects.bounds,
        "label": sequence.labels,
        "back": np.where(parent < 0, 0, np.arange(len(parent)) - parent),
        "tenths": np.rint(TENTHS * sequence.objects.centroid.T).astype(int),
    }


def _details(sequence: Sequence) -> Table:
    columns = sequence.lineage.columns if sequence.lineage else {}
    details = {
        "area": sequence.objects.area,
        "handle": handles(sequence).T,
        "hue": trees.hues(sequence),
        "repair": repairs(sequence.objects),
        "corrected": np.flatnonzero(columns.get("corrected", np.zeros(0)) > 0),
    }
    for name in CHANCES:
        if name in columns:
            details[name] = np.rint(np.nan_to_num(THOUSANDTHS * columns[name], nan=-1)).astype(int)
    return details


def _tracks(sequence: Sequence) -> Table | None:
    """Each track's first and last object, the index of its parent track, and its row in the trees."""
    if sequence.lineage is None:
        return None
    tracks = sequence.lineage.tracks
    row = trees.rows(sequence.lineage).round(2)
    return {"first": tracks.first, "last": tracks.last, "parent": tracks.parent, "row": row}


def _dropped(sequence: Sequence) -> np.ndarray:
    """Rows of the frame's index and the place of each of the input's masks that no mask of the result overlaps."""
    replaced = sequence.aside.get(REPLACED)
    if replaced is None or not len(replaced):
        return np.zeros(0)
    spans = sequence.objects.spans()
    overlapped = np.concatenate(
        [overlaps(replaced.runs_in(*span), sequence.objects.runs_in(*span))[0] for span in spans]
    )
    rows = np.column_stack([replaced.frame, replaced.centroid.round(1)])
    return np.delete(rows, overlapped, axis=0)


def _corrections(sequence: Sequence) -> list[Table]:
    """The corrections that the result holds, each with the "ends" that it names."""
    return [
        {
            "action": correction.action,
            "ends": [
                {"frame": number, "place": place, "object": index}
                for (number, place), index in zip(correction.ends, ids)
            ],
        }
        for correction, ids in zip(sequence.corrections, named_objects(sequence).tolist())
    ]


def _errors(evaluation: Evaluation) -> list[list[Any]]:
    """Rows of the frame's index, the kind, the true label, the result's label (0 for none), and the place."""
    assert evaluation.truth.markers is not None
    grid = evaluation.truth.markers.grid
    return [
        [
            grid.numbers.index(int(error["frame"])),
            error["kind"],
            int(error.get("truth_label", 0)),
            int(error.get("result_label", 0)),
            [error[axis] for axis in grid.axes],
        ]
        for error in list_errors(evaluation)
    ]
