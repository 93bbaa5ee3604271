"""A row for each track: its family, its fate, its motion, its growth and its mean brightness."""

import re

import numpy as np

from cellpipe.base.groups import best, take
from cellpipe.base.neighbours import norm
from cellpipe.measure.border import is_cut
from cellpipe.measure.fates import Fates
from cellpipe.measure.object_table import Table
from cellpipe.model import Lineage, Sequence

FEWEST_FOR_A_TREND = 3  # objects: any two lie on a straight path and on an exponential curve
AVERAGED = re.compile(r"(mean|background|ring)_c[0-9]+")  # the objects' columns that a track gives the mean of


def track_table(sequence: Sequence, lineage: Lineage, fates: Fates, objects: Table) -> Table:
    """The columns of docs/measuring.md, by label. `objects` is the sequence's `object_table`."""
    grid = sequence.grid
    tracks = lineage.tracks
    minutes_a_number = (grid.interval or np.nan) / grid.numbers.step / 60
    table = {
        "track": tracks.label,
        "parent": tracks.parent_label,
        "root": fates.root,
        "generation": fates.generation,
        "first_frame": sequence.numbers[tracks.first],
        "last_frame": sequence.numbers[tracks.last],
        "origin": fates.origin,
        "fate": fates.fate,
        "cycle_min": fates.cycle * minutes_a_number,
        "cycle_frames": fates.cycle,
        "cell": fates.cell,
        "objects": tracks.length,
    }
    track = tracks.index[objects["id"]]  # of each row; a track's rows follow each other, in the order of time
    table |= _motion(sequence, objects, track, tracks.length)
    if not sequence.is_points:
        drawn = objects["drawn"] == 1
        cut = is_cut(sequence.objects)[objects["id"]]
        table["drawn"] = np.bincount(track, objects["drawn"], len(tracks))
        table["on_border"] = np.bincount(track[cut], minlength=len(tracks))
        table |= _size(sequence, objects, track, len(tracks), trusted=~drawn & ~cut)
        for name in filter(AVERAGED.fullmatch, objects):
            table[name] = _means(track, np.where(drawn, np.nan, objects[name]), len(tracks))
    if "confidence" in objects:
        lowest = np.full(len(tracks), np.nan)
        np.fmin.at(lowest, track, objects["confidence"])
        table["lowest_confidence"] = lowest
    return table


def _motion(sequence: Sequence, objects: Table, track: np.ndarray, length: np.ndarray) -> Table:
    """Over the steps within each track. The step from a mother to her daughter is no part of either."""
    grid = sequence.grid
    unit = grid.unit_in_names
    if unit:
        place = np.stack([objects[f"{axis}_{unit}"] for axis in grid.axes], axis=1)
    else:
        place = np.stack([objects[axis] for axis in grid.axes], axis=1)
    time, time_unit = (objects["time_min"], "min") if grid.interval else (objects["frame"], "frame")

    last = np.cumsum(length) - 1
    first = last - length + 1
    within = track[1:] == track[:-1]
    path = np.bincount(track[1:][within], norm(np.diff(place, axis=0))[within], len(length)).astype(float)
    displacement = norm(place[last] - place[first])
    length_unit = unit or "px"
    return {
        f"path_{length_unit}": path,
        f"displacement_{length_unit}": displacement,
        f"speed_{length_unit}_per_{time_unit}": _ratio(path, time[last] - time[first]),
        "straightness": np.where(length >= FEWEST_FOR_A_TREND, _ratio(displacement, path), np.nan),
    }


def _size(sequence: Sequence, objects: Table, track: np.ndarray, tracks: int, trusted: np.ndarray) -> Table:
    """From the `trusted` rows only. The growth rate is the least-squares slope of the size's logarithm."""
    grid = sequence.grid
    suffix = f"_{grid.unit_in_names}{grid.ndim}" if grid.unit_in_names else ""
    size = objects[f"size{suffix}"][trusted].astype(float)
    time, time_unit = (objects["time_min"] / 60, "h") if grid.interval else (objects["frame"], "frame")
    time = time[trusted]
    track = track[trusted]

    from_middle = time - _means(track, time, tracks)[track]
    slope = _ratio(np.bincount(track, from_middle * np.log(size), tracks), np.bincount(track, from_middle**2, tracks))
    enough = np.bincount(track, minlength=tracks) >= FEWEST_FOR_A_TREND
    return {
        f"mean_size{suffix}": _means(track, size, tracks),
        f"first_size{suffix}": take(size, best(track, -time, tracks), np.nan),
        f"last_size{suffix}": take(size, best(track, time, tracks), np.nan),
        f"growth_per_{time_unit}": np.where(enough, slope, np.nan),
    }


def _means(group: np.ndarray, value: np.ndarray, size: int) -> np.ndarray:
    """The mean of each group's defined values."""
    defined = np.isfinite(value)
    return _ratio(np.bincount(group[defined], value[defined], size), np.bincount(group[defined], minlength=size))


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    """NaN where the divisor is 0."""
    return np.divide(above, below, out=np.full(len(above), np.nan), where=below != 0)
