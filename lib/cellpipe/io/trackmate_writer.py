"""Writing TrackMate's XML. A TrackMate track is a whole family, so its spots are named by our tracks."""

from collections.abc import Iterator
from pathlib import Path
from xml.sax.saxutils import quoteattr

import numpy as np

from cellpipe.base.groups import heads, roots
from cellpipe.io.atomic import starts
from cellpipe.io.trackmate import CORRECTED_FEATURE, LABELS_SUFFIX, POSITIONS, SIDES
from cellpipe.model import Grid, Lineage, Sequence
from cellpipe.model.lineage import CORRECTED

MARK = "<!-- cellpipe, format version 1 -->"
DECIMALS = 6  # of a pixel
WHOLE = "NONE"  # the dimension of a feature that is a whole number
_FEATURES = {
    "Spot": {
        **dict.fromkeys(POSITIONS, "POSITION"),
        "POSITION_T": "TIME",
        "FRAME": WHOLE,
        "RADIUS": "LENGTH",
        "QUALITY": "QUALITY",
        "VISIBILITY": WHOLE,
    },
    "Edge": {"SPOT_SOURCE_ID": WHOLE, "SPOT_TARGET_ID": WHOLE, "LINK_COST": "COST"},
    "Track": {"TRACK_INDEX": WHOLE, "TRACK_ID": WHOLE},
}
_ANALYZERS = {"Spot": [], "Edge": ["Edge target"], "Track": ["Track index"]}  # those that make the features above


def labels_beside(path: Path) -> Path:
    return path.with_name(path.stem + LABELS_SUFFIX)


def is_ours(path: Path) -> bool:
    return starts(path, lambda start: MARK.encode() in start)


def write(sequence: Sequence, path: Path, image: str) -> None:
    """Write the model for a label image called `image`."""
    with path.open("w", encoding="utf-8") as file:
        file.writelines(f"{line}\n" for line in _lines(sequence, image))


def _lines(sequence: Sequence, image: str) -> Iterator[str]:
    grid = sequence.grid
    length_unit = "micron" if grid.unit == "micrometer" else grid.unit or "pixel"
    time_unit = "min" if grid.interval else "frame"
    yield '<?xml version="1.0" encoding="UTF-8"?>'
    yield MARK
    yield '<TrackMate version="7.11.1">'
    yield "<Log>Written by cellpipe</Log>"
    yield f'<Model spatialunits={quoteattr(length_unit)} timeunits="{time_unit}">'
    yield from _declarations(sequence.lineage)
    yield from _spots(sequence)
    yield from _tracks(sequence.lineage)
    yield "</Model>"
    yield from _settings(sequence, image)
    yield '<GUIState state="ConfigureViews" />'
    yield "<DisplaySettings>{}</DisplaySettings>"
    yield "</TrackMate>"


def _time_step(grid: Grid) -> float:
    """From one frame to the next, in minutes or else in frames."""
    return grid.interval / 60 if grid.interval else 1


def _declarations(lineage: Lineage | None) -> Iterator[str]:
    yield "<FeatureDeclarations>"
    for kind, features in _FEATURES.items():
        if kind == "Edge" and lineage and CORRECTED in lineage.columns:
            features = features | {CORRECTED_FEATURE: WHOLE}
        yield f"<{kind}Features>"
        for name, dimension in features.items():
            names = f'feature="{name}" name="{name}" shortname="{name}"'
            yield f'<Feature {names} dimension="{dimension}" isint="{str(dimension == WHOLE).lower()}" />'
        yield f"</{kind}Features>"
    yield "</FeatureDeclarations>"


def _spots(sequence: Sequence) -> Iterator[str]:
    objects = sequence.objects
    grid = sequence.grid
    decimals = DECIMALS + max(0, int(-np.log10(grid.spacing[-1])))
    yield f'<AllSpots nspots="{len(objects)}">'
    for t in range(grid.frames):
        first, stop = objects.bounds[t : t + 2].tolist()
        places = np.zeros((stop - first, 3))
        places[:, -grid.ndim :] = (objects.centroid[first:stop] * grid.spacing).round(decimals)
        radii = (objects.radius[first:stop] * grid.spacing[-1]).round(decimals)
        time = f'POSITION_T="{t * _time_step(grid):.12g}" FRAME="{t}"'
        spots = zip(range(first, stop), sequence.labels[first:stop].tolist(), places.tolist(), radii.tolist())
        yield f'<SpotsInFrame frame="{t}">'
        for number, label, (z, y, x), radius in spots:
            where = f'POSITION_Z="{z}" POSITION_Y="{y}" POSITION_X="{x}"'
            yield f'<Spot ID="{number}" name="{label}" {where} {time} RADIUS="{radius}" QUALITY="1" VISIBILITY="1" />'
        yield "</SpotsInFrame>"
    yield "</AllSpots>"


def _tracks(lineage: Lineage | None) -> Iterator[str]:
    """Each family with its links. A lone spot is in no track."""
    lineage = lineage or Lineage(np.zeros(0, int), np.zeros(0, int))
    family = roots(lineage.parent)
    child = np.flatnonzero(lineage.parent >= 0)
    child = child[np.argsort(family[child], kind="stable")]
    families = np.split(child, np.flatnonzero(heads(family[child])))[1:]
    cost = np.nan_to_num(1 - lineage.columns.get("confidence", np.ones(len(family))))
    corrected = lineage.corrected
    yield "<AllTracks>"
    for number, ids in enumerate(families):
        yield f'<Track name="Track_{number}" TRACK_ID="{number}" TRACK_INDEX="{number}">'
        links = zip(lineage.parent[ids].tolist(), ids.tolist(), cost[ids].tolist(), corrected[ids].tolist())
        for source, target, link_cost, is_corrected in links:
            mark = f' {CORRECTED_FEATURE}="{is_corrected:d}"' if CORRECTED in lineage.columns else ""
            yield f'<Edge SPOT_SOURCE_ID="{source}" SPOT_TARGET_ID="{target}" LINK_COST="{link_cost:.4f}"{mark} />'
        yield "</Track>"
    yield "</AllTracks>"
    yield "<FilteredTracks>"
    yield from (f'<TrackID TRACK_ID="{number}" />' for number in range(len(families)))
    yield "</FilteredTracks>"


def _settings(sequence: Sequence, image: str) -> Iterator[str]:
    """Fiji's reader logs an error for each of these elements that is missing. "Manual" steps run nothing again."""
    grid = sequence.grid
    depth, height, width = [1, *grid.shape][-3:]
    extent = f'width="{width}" height="{height}" nslices="{depth}" nframes="{grid.frames}"'
    voxel = " ".join(f'{name}="{side}"' for name, side in zip(SIDES, [1.0, *grid.spacing][-3:]))
    sizes = zip("xyzt", (width, height, depth, grid.frames))
    crop = " ".join(f'{axis}start="0" {axis}end="{size - 1}"' for axis, size in sizes)
    radius = np.median(sequence.objects.radius) if len(sequence.objects) else 1
    yield "<Settings>"
    yield f'<ImageData filename={quoteattr(image)} folder="" {extent} {voxel} timeinterval="{_time_step(grid):.12g}" />'
    yield f"<BasicSettings {crop} />"
    yield f'<DetectorSettings DETECTOR_NAME="MANUAL_DETECTOR" RADIUS="{radius * grid.spacing[-1]:.6g}" />'
    yield '<InitialSpotFilter feature="QUALITY" value="0" isabove="true" />'
    yield "<SpotFilterCollection />"
    yield '<TrackerSettings TRACKER_NAME="MANUAL_TRACKER" />'
    yield "<TrackFilterCollection />"
    yield "<AnalyzerCollection>"
    for kind, keys in _ANALYZERS.items():
        analyzers = "".join(f'<Analyzer key="{key}" />' for key in keys)
        yield f"<{kind}Analyzers>{analyzers}</{kind}Analyzers>"
    yield "</AnalyzerCollection>"
    yield "</Settings>"
