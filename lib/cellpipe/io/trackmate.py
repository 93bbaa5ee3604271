"""TrackMate's XML: spots and edges, with the masks in a label image beside it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree
from xml.sax.saxutils import quoteattr

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.base.groups import heads, roots
from cellpipe.io.atomic import starts
from cellpipe.io.axes import Layout
from cellpipe.io.graph import Graph
from cellpipe.io.source import Reading
from cellpipe.model import Sequence

MARK = "<!-- cellpipe, format version 1 -->"
_POSITIONS, _SIDES = ("POSITION_Z", "POSITION_Y", "POSITION_X"), ("voxeldepth", "pixelheight", "pixelwidth")
_FEATURES = {
    "Spot": {
        **dict.fromkeys(_POSITIONS, "POSITION"),
        "POSITION_T": "TIME",
        "FRAME": "",
        "RADIUS": "LENGTH",
        "QUALITY": "QUALITY",
        "VISIBILITY": "",
    },
    "Edge": {"SPOT_SOURCE_ID": "", "SPOT_TARGET_ID": "", "LINK_COST": "COST"},
    "Track": {"TRACK_INDEX": "", "TRACK_ID": ""},
}
"""Each feature's dimension; whole numbers have none."""


def labels_beside(path: Path) -> Path:
    return path.with_name(f"{path.stem}.labels.tif")


def is_ours(path: Path) -> bool:
    return starts(path, lambda start: MARK.encode() in start)


def read(path: Path, reading: Reading, read_masks: Callable[[str | Path], Sequence]) -> Sequence:
    """The visible spots and the tracks that passed the filters, over their label image or else as points."""
    spots, tracks, links, shown, about = [], {}, [], set(), {}
    for _, element in ElementTree.iterparse(path):
        values = element.attrib
        if element.tag == "Spot" and float(values.get("VISIBILITY", 1)):
            spots.append([values[name] for name in ("ID", "FRAME", *_POSITIONS)])
        elif element.tag == "Edge":
            links.append((values["SPOT_SOURCE_ID"], values["SPOT_TARGET_ID"]))
        elif element.tag == "Track":
            tracks[values["TRACK_ID"]], links = links, []
        elif element.tag == "TrackID":
            shown.add(values["TRACK_ID"])
        elif element.tag in ("Model", "ImageData", "DetectorSettings", "FilteredTracks"):
            about[element.tag] = dict(values)
        element.clear()
    if "Model" not in about:
        raise InputError("it is no TrackMate model; use TrackMate's Save button, and not 'Export tracks to XML'")
    table = np.array(spots, float).reshape(-1, 5)
    kept = [link for name, own in tracks.items() if name in shown or "FilteredTracks" not in about for link in own]
    graph = Graph(table[:, 0].astype(int), table[:, 1], table[:, 2:], np.array(kept, float).astype(int).reshape(-1, 2))
    image = about.get("ImageData", {})
    name = Path(image.get("filename", "")).name
    places, detector = [path.with_name(f"LblImg_{Path(name).stem}.tif")], about.get("DetectorSettings", {})
    if detector.get("DETECTOR_NAME") == "LABEL_IMAGE_DETECTOR" and name:
        places.insert(0, path.with_name(name))
    ours = path.with_name(name) if name.endswith(".labels.tif") else None
    if not (labels := reading.labels or ours or next(filter(Path.is_file, places), None)):
        return graph.as_points(reading.spacing or ())
    masks, sides = read_masks(labels), [float(image.get(side, 1)) for side in _SIDES]
    if not masks.grid.unit and set(masks.grid.spacing) == {1}:
        sizes = {axis: (side, about["Model"].get("spatialunits")) for axis, side in zip("ZYX", sides)}
        grid = Layout("ZYX"[-masks.grid.ndim :], masks.grid.shape).grid(sizes, masks.grid.numbers, masks.grid.digits)
        masks = replace(masks, objects=replace(masks.objects, grid=grid))
    return replace(graph, position=graph.position / sides).over(masks)


def lines(sequence: Sequence, image: str) -> Iterator[str]:
    """The file, for a label image called `image`. A TrackMate track is a family; spots are named by our tracks."""
    grid, objects = sequence.grid, sequence.objects
    unit = "micron" if grid.unit == "micrometer" else grid.unit or "pixel"
    yield f'<?xml version="1.0" encoding="UTF-8"?>\n{MARK}\n<TrackMate version="7.11.1">'
    yield f'<Log>Written by cellpipe</Log>\n<Model spatialunits={quoteattr(unit)} timeunits="frame">'
    yield "<FeatureDeclarations>"
    for kind, features in _FEATURES.items():
        yield f"<{kind}Features>"
        for name, dimension in features.items():
            names = f'feature="{name}" name="{name}" shortname="{name}"'
            yield f'<Feature {names} dimension="{dimension or "NONE"}" isint="{str(not dimension).lower()}" />'
        yield f"</{kind}Features>"
    yield f'</FeatureDeclarations>\n<AllSpots nspots="{len(objects)}">'
    place = np.pad(objects.centroid * grid.spacing, ((0, 0), (3 - grid.ndim, 0))).round(6).tolist()
    radius, labels = (objects.radius * grid.spacing[-1]).round(6).tolist(), sequence.labels.tolist()
    for t in range(grid.frames):
        yield f'<SpotsInFrame frame="{t}">'
        for i in range(*objects.bounds[t : t + 2]):
            where = 'POSITION_Z="{}" POSITION_Y="{}" POSITION_X="{}"'.format(*place[i])
            rest = f'POSITION_T="{t}" FRAME="{t}" RADIUS="{radius[i]}" QUALITY="1" VISIBILITY="1"'
            yield f'<Spot ID="{i}" name="{labels[i]}" {where} {rest} />'
        yield "</SpotsInFrame>"
    yield "</AllSpots>"
    yield from _tracks(sequence)
    (depth, height, width), sides = [1, *grid.shape][-3:], [1.0, *grid.spacing][-3:]
    extent = f'width="{width}" height="{height}" nslices="{depth}" nframes="{grid.frames}" timeinterval="1"'
    voxel = " ".join(f'{name}="{side}"' for name, side in zip(_SIDES, sides))
    yield f'</Model>\n<Settings>\n<ImageData filename={quoteattr(image)} folder="" {extent} {voxel} />'
    ranges = zip("xyzt", (width, height, depth, grid.frames))
    yield "<BasicSettings " + " ".join(f'{axis}start="0" {axis}end="{size - 1}"' for axis, size in ranges) + " />"
    yield '<InitialSpotFilter feature="QUALITY" value="0" isabove="true" />\n<SpotFilterCollection />'
    yield '<TrackFilterCollection />\n</Settings>\n<GUIState state="ConfigureViews" />'
    yield "<DisplaySettings>{}</DisplaySettings>\n</TrackMate>"


def _tracks(sequence: Sequence) -> Iterable[str]:
    lineage, size = sequence.lineage, len(sequence.objects)
    parent = lineage.parent if lineage else np.full(size, -1)
    doubt = np.nan_to_num(1 - (lineage.columns if lineage else {}).get("confidence", np.ones(size)))
    family, child = roots(parent), np.flatnonzero(parent >= 0)
    child = child[np.argsort(family[child], kind="stable")]
    families = np.split(child, np.flatnonzero(heads(family[child])))[1:]
    yield "<AllTracks>"
    for number, ids in enumerate(families):
        yield f'<Track name="Track_{number}" TRACK_ID="{number}" TRACK_INDEX="{number}">'
        for link in zip(parent[ids].tolist(), ids.tolist(), doubt[ids].tolist()):
            yield '<Edge SPOT_SOURCE_ID="{}" SPOT_TARGET_ID="{}" LINK_COST="{:.4f}" />'.format(*link)
        yield "</Track>"
    yield "</AllTracks>\n<FilteredTracks>"
    yield from (f'<TrackID TRACK_ID="{number}" />' for number in range(len(families)))
    yield "</FilteredTracks>"
