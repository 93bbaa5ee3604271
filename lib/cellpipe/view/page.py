"""One HTML page that holds a movie, its lineage and all that is doubtful or wrong in it. Its program is in web/."""

import base64
import html
import json
from importlib.resources import files
from string import Template

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.metrics import Evaluation
from cellpipe.model import Objects, Sequence
from cellpipe.model.sequence import REPLACED
from cellpipe.view.origin import Origin
from cellpipe.view.pictures import Channels, pictures
from cellpipe.view.shapes import packed, shapes
from cellpipe.view.tables import tables

BUDGET = 23_500_000  # bytes, without the program; the movie gets what the tables leave
LEAST_MOVIE_SHARE = 0.25  # of the budget, however large the tables are
MASKS_SHARE = 0.4  # of the movie's room at most, if there are images
MOST_OBJECTS = 5_000_000  # the tables of more would pass the longest text that a browser can hold
WEB = files("cellpipe.view") / "web"


def page(
    sequence: Sequence,
    origin: Origin,
    channels: Channels | None = None,
    evaluation: Evaluation | None = None,
    workers: int = 1,
) -> str:
    """The page. Images are compressed and binned, and masks thinned, as far as it takes to keep it under 25 MB."""
    if len(sequence.objects) > MOST_OBJECTS:
        raise InputError(
            f"{len(sequence.objects):,} objects pass a page's limit of {MOST_OBJECTS:,}; "
            "make a page of each part of the movie, as in filter-tracks RESULT --frames 0:99 | report-tracks"
        )
    known = tables(sequence, origin, evaluation) | {"channels": channels.names if channels else []}
    # Users' text is only among the packed tables, where no markup in it can end the script.
    text = packed(json.dumps(known, allow_nan=False, separators=(",", ":"), default=np.ndarray.tolist).encode())
    room = max(BUDGET - len(text), LEAST_MOVIE_SHARE * BUDGET)
    masks = shapes(_layers(sequence, evaluation), MASKS_SHARE * room if channels else room, workers)
    room -= sum(len(frame) for layer in masks["layers"].values() for frame in layer)
    views = pictures(channels, sequence.grid, room, workers) if channels else {}
    return Template((WEB / "page.html").read_text("utf-8")).substitute(
        title=html.escape(origin.title),
        style=(WEB / "page.css").read_text("utf-8"),
        modules=_import_map(),
        data=json.dumps({"tables": text, "masks": masks, "views": views}),
    )


def _layers(sequence: Sequence, evaluation: Evaluation | None) -> dict[str, Objects]:
    """The masks that the page can draw."""
    layers = {"result": sequence.objects}
    if REPLACED in sequence.aside:
        layers["replaced"] = sequence.aside[REPLACED]
    if evaluation is None:
        return layers
    markers = evaluation.truth.markers
    outlines = evaluation.truth.outlines
    if markers:
        layers["markers"] = markers.objects
    if outlines and not (markers and np.array_equal(markers.objects.area, outlines.masks.objects.area)):
        layers["outlines"] = outlines.masks.objects
    return layers


def _import_map() -> str:
    """The program's modules, each as an address that holds its text, under the name by which the others import it."""
    imports = {}
    for file in sorted(WEB.iterdir(), key=lambda file: file.name):
        if file.name.endswith(".js"):
            source = file.read_bytes() + f"//# sourceURL={file.name}\n".encode()
            address = "data:text/javascript;charset=utf-8;base64," + base64.b64encode(source).decode()
            imports[f"page/{file.name}"] = address
    return json.dumps({"imports": imports})
