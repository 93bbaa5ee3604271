"""One HTML page that holds a movie, its lineage and all that is doubtful or wrong in it."""

import base64
import html
import json
import zlib
from dataclasses import replace
from importlib.resources import files
from string import Template
from typing import Any

import imagecodecs
import numpy as np

from cellpipe.base.groups import heads
from cellpipe.base.parallel import ordered_map
from cellpipe.masks.edit import repairs
from cellpipe.metrics import Evaluation
from cellpipe.metrics.listing import list_errors
from cellpipe.model import Sequence
from cellpipe.model.grid import UNITS
from cellpipe.view import trees
from cellpipe.view.screen import Image, Screen

BUDGET = 23_000_000  # bytes; the movie gets what the tables leave, and at least a quarter
WIDEST = 2560  # pixels
QUALITIES = (85, 70, 50)  # of JPEG


def page(
    sequence: Sequence, title: str, image: Image | None = None, evaluation: Evaluation | None = None, workers: int = 1
) -> str:
    """The page. Frames are compressed and then binned as far as it takes to keep it under 25 MB."""
    tables = _packed(json.dumps(_tables(sequence, evaluation), allow_nan=False, separators=(",", ":")).encode())
    frames, room = sequence.grid.frames, max(BUDGET - len(tables), BUDGET / 4)
    screen, quality = _fitting(Screen.within(WIDEST, sequence, image), room / frames)
    movie = ordered_map(lambda t: _frame(screen, t, quality), range(frames), workers)
    parts = {name: files("cellpipe.view").joinpath(f"page.{name}").read_text("utf-8") for name in ("html", "css", "js")}
    data = {"shape": screen.shape, "shrink": screen.shrink, "tables": tables, "frames": list(movie)}
    return Template(parts.pop("html")).substitute(parts, title=html.escape(title), data=json.dumps(data))


def _packed(data: bytes) -> str:
    return base64.b64encode(zlib.compress(data, 5)).decode()


def _frame(screen: Screen, t: int, quality: int) -> tuple[str, str]:
    """The picture as JPEG, and the masks as the lengths and then the values of their runs."""
    owners = screen.owners(t).ravel()
    start = np.flatnonzero(heads(owners))
    runs = np.concatenate([np.diff(start, append=len(owners)), owners[start]]).astype("<u4")
    picture = imagecodecs.jpeg8_encode(screen.picture(t), quality, optimize=True) if screen.image else b""
    # With like bytes together, the runs compress twice as well.
    return base64.b64encode(picture).decode(), _packed(runs.view(np.uint8).reshape(-1, 4).T.tobytes())


def _fitting(screen: Screen, room: float) -> tuple[Screen, int]:
    """The finest screen and the best quality at which a frame takes no more than `room`."""
    while True:
        for quality in QUALITIES[: None if screen.image else 1]:
            size = np.mean([len("".join(_frame(screen, t, quality))) for t in screen.samples])
            if size <= room or max(screen.shape) < 64:
                return screen, quality
            if size > 3 * room:
                break
        screen = replace(screen, shrink=max(screen.shrink + 1, int(screen.shrink * (size / room / 2) ** 0.5)))


def _tables(sequence: Sequence, evaluation: Evaluation | None) -> dict[str, Any]:
    objects, grid, lineage = sequence.objects, sequence.grid, sequence.lineage
    parent, columns = (lineage.parent, lineage.columns) if lineage else (np.full(len(objects), -1), {})
    tables: dict[str, Any] = {
        "numbers": list(grid.numbers),
        "bounds": objects.bounds,
        "place": (10 * objects.centroid.T).round().astype(int),
        "label": sequence.labels,
        "back": np.where(parent < 0, 0, np.arange(len(objects)) - parent),
        "hue": trees.hues(sequence),
        "repair": repairs(objects),
        **{name: np.nan_to_num(1000 * column, nan=-1).round().astype(int) for name, column in columns.items()},
        "plots": _plots(sequence),
        "facts": {"frames": grid.frames, "objects": len(objects)},
    }
    if lineage:
        tracks = lineage.tracks
        tables["facts"] |= {"tracks": len(tracks), "divisions": lineage.divisions}
        tables["tracks"] = np.stack([tracks.first, tracks.last, tracks.parent, 2 * trees.rows(lineage)], 1).round(2)
    if evaluation:
        tables["scores"] = {name: score for name, score in evaluation.scores().items() if score is not None}
        tables["errors"] = _errors(evaluation)
    return {name: value.tolist() if isinstance(value, np.ndarray) else value for name, value in tables.items()}


def _errors(evaluation: Evaluation) -> list[list[Any]]:
    """Rows of the frame's index, the kind, y, x and both labels, in the order of time."""
    numbers = evaluation.truth.markers.grid.numbers if evaluation.truth.markers else range(0)
    rows = [
        [numbers.index(int(error["frame"])), error["kind"], error["y"], error["x"]]
        + [int(error.get(side, 0)) for side in ("truth_label", "result_label")]
        for error in list_errors(evaluation)
    ]
    return sorted(rows, key=lambda row: row[0])


def _plots(sequence: Sequence) -> list[dict[str, Any]]:
    objects, grid, lineage, numbers = sequence.objects, sequence.grid, sequence.lineage, list(sequence.grid.numbers)
    plots: list[dict[str, Any]] = [{"title": "Cells by frame", "x": numbers, "y": np.diff(objects.bounds).tolist()}]
    if lineage is None:
        return plots
    linked, unit = lineage.parent >= 0, "units" if sequence.is_points else UNITS.get(grid.unit or "", "pixels")
    way = np.bincount(objects.frame[linked], sequence.speed[linked], grid.frames) * (
        grid.spacing[-1] if grid.unit else 1
    )
    count = np.bincount(objects.frame[linked], minlength=grid.frames)
    speeds = (way[count > 0] / count[count > 0]).tolist()
    plots.append(
        {"title": f"Mean speed by frame, in {unit} a frame", "x": np.compress(count > 0, numbers).tolist(), "y": speeds}
    )
    mothers = np.flatnonzero((lineage.children > 1) & (lineage.parent[lineage.cell] >= 0))
    cycles = sequence.numbers[mothers] - sequence.numbers[lineage.parent[lineage.cell[mothers]]]
    width = -(-int(cycles.max(initial=1)) // 40)
    counts = np.bincount(cycles // width)
    title = f"Whole cell cycles by length in frames ({len(cycles)})"
    return [
        *plots,
        {"title": title, "x": (width * np.arange(len(counts))).tolist(), "y": counts.tolist(), "bar": width},
    ]
