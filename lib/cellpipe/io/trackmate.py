"""Reading TrackMate's XML: spots and edges, with the masks in a label image beside it."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.io import units
from cellpipe.io.edited import ReadMasks
from cellpipe.io.graph import Graph, in_common_unit
from cellpipe.io.reading import Reading
from cellpipe.model import Sequence
from cellpipe.model.lineage import CORRECTED

POSITIONS = ("POSITION_Z", "POSITION_Y", "POSITION_X")
SIDES = ("voxeldepth", "pixelheight", "pixelwidth")
CORRECTED_FEATURE = "CORRECTED"
LABELS_SUFFIX = ".labels.tif"
_SETTINGS = ("Model", "ImageData", "DetectorSettings", "FilteredTracks")


@dataclass
class _Model:
    """What a file says.

    Attributes
    ----------
    spots
        The visible ones, as (id, frame, z, y, x).
    edges
        By track, as (source, target, whether it was corrected or else NaN).
    shown
        The tracks that passed the filters.
    settings
        The attributes of each of the elements `_SETTINGS` that is there.
    """

    spots: list[list[float]] = field(default_factory=list)
    edges: dict[str, list[list[float]]] = field(default_factory=dict)
    shown: set[str] = field(default_factory=set)
    settings: dict[str, dict[str, str]] = field(default_factory=dict)


def read(path: Path, reading: Reading, read_masks: ReadMasks) -> Sequence:
    """The visible spots and the tracks that passed the filters, over their label image or else as points."""
    model = _parse(path)
    if "Model" not in model.settings:
        raise InputError("it is no TrackMate model; use TrackMate's Save button, and not 'Export tracks to XML'")
    graph = replace(_calibrated(_graph(model), model), optional_links=reading.relinks)
    if labels := reading.labels or _label_image(path, model):
        return graph.over(read_masks(labels))
    return graph.as_points(reading.spacing or (), reading.unit)


def _parse(path: Path) -> _Model:
    model = _Model()
    edges = []
    for _, element in ElementTree.iterparse(path):  # an element comes when it ends, so a track after its edges
        if element.tag == "Spot" and _number(element, "VISIBILITY", 1):
            model.spots.append([_number(element, name) for name in ("ID", "FRAME", *POSITIONS)])
        elif element.tag == "Edge":
            ends = [_number(element, name) for name in ("SPOT_SOURCE_ID", "SPOT_TARGET_ID")]
            edges.append([*ends, _number(element, CORRECTED_FEATURE, np.nan)])
        elif element.tag == "Track":
            model.edges.setdefault(element.get("TRACK_ID", ""), []).extend(edges)
            edges = []
        elif element.tag == "TrackID":
            model.shown.add(element.get("TRACK_ID", ""))
        elif element.tag in _SETTINGS:
            model.settings[element.tag] = dict(element.attrib)
        element.clear()
    return model


def _number(element: ElementTree.Element, name: str, default: float | None = None) -> float:
    text = element.get(name)
    if text is None and default is not None:
        return default
    try:
        if np.isfinite(value := float(text or "")):
            return value
    except ValueError:
        pass
    which = f"spot {element.get('ID')}" if element.tag == "Spot" else "an edge"
    raise InputError(f"{which} has {text or ''!r} as its {name}; save the file again in TrackMate")


def _graph(model: _Model) -> Graph:
    is_filtered = "FilteredTracks" in model.settings
    shown = [edge for track, own in model.edges.items() if track in model.shown or not is_filtered for edge in own]
    edges = np.array(shown, float).reshape(-1, 3)
    spots = np.array(model.spots, float).reshape(-1, 5)
    links = {} if np.isnan(edges[:, 2]).all() else {CORRECTED: edges[:, 2] > 0}
    return Graph(spots[:, 0].astype(int), spots[:, 1], spots[:, 2:], edges[:, :2].astype(int), links)


def _calibrated(graph: Graph, model: _Model) -> Graph:
    """The graph in pixels, with their size and the interval. TrackMate's positions are in the model's unit."""
    image = model.settings.get("ImageData", {})
    about = model.settings["Model"]
    seconds = units.seconds(image.get("timeinterval"), about.get("timeunits"))
    if seconds == 1 and about.get("timeunits") == "sec":
        seconds = None  # what ImageJ says of a movie without an interval
    graph = replace(graph, seconds=seconds)
    spellings = [about.get("spatialunits")] * len(SIDES)
    if SIDES[-1] not in image:
        position, unit = in_common_unit(graph.position, spellings)
        return replace(graph, position=position, unit=unit, physical=unit is not None)
    sides = np.array([abs(float(image.get(side, 1))) or 1 for side in SIDES])
    spacing, unit = in_common_unit(sides, spellings)
    stated = tuple(map(units.rounded, spacing)) if unit or (sides != 1).any() else ()
    return replace(graph, position=(graph.position / sides).round(6), spacing=stated, unit=unit)


def _label_image(path: Path, model: _Model) -> Path | None:
    """Beside the file: ours, the one that the spots were detected in, or the one that TrackMate exported."""
    name = Path(model.settings.get("ImageData", {}).get("filename", "")).name
    places = [path.with_name(f"LblImg_{Path(name).stem}.tif")]
    is_ours = name.endswith(LABELS_SUFFIX)
    if is_ours or (name and model.settings.get("DetectorSettings", {}).get("DETECTOR_NAME") == "LABEL_IMAGE_DETECTOR"):
        places.insert(0, path.with_name(name))
    return next(filter(Path.is_file, places), None)
