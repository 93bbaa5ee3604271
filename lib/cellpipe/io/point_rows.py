"""Which rows of a table of points are the points of one movie."""

import re
from dataclasses import replace

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.io import units
from cellpipe.io.faults import SeriesNeeded
from cellpipe.io.point_columns import Column, named
from cellpipe.io.reading import Reading, choose, listed
from cellpipe.io.sheet import Sheet, as_number

HEADER_FORMS = 3  # TrackMate repeats its header in as many more lines, the last of which has the units
SUMMARY_ROWS = 8  # at most, at a table's end
FEWEST_SUMMED = 4  # rows; with fewer, a point may equal the sum of the others by chance
SUM_TOLERANCE = 1e-3  # relative, for a sum that was rounded
_SUMMARY = re.compile(
    r"(grand |sub)?totals?|sum(me)?|gesamt|mean|average|avg|median|sd|std(ev)?|min(imum)?|max(imum)?|count",
    re.IGNORECASE,
)
_MOVIE = "(metadata)?(plate|well|site|position|series|scene|fov|field|source|movie|file)(id|name|number)?|groupnumber"
_OF_AN_IMAGE = "(metadata|filename|pathname).*"  # CellProfiler's columns with one value for each image
_CHANNEL = "ch|channel"


def without_repeated_header(sheet: Sheet, columns: list[Column]) -> tuple[Sheet, list[Column]]:
    """Drop the further forms of the header, and give the columns the units that those state."""
    count = 0
    while count < min(HEADER_FORMS, len(sheet)):
        row = sheet.rows[count]
        if not np.isnan([as_number(text) for text in row]).all():
            break
        cells = (text.strip(" ()[]") for text in row)
        stated = {index: text for index, text in enumerate(cells) if units.length_unit(text) or units.seconds(1, text)}
        columns = [replace(column, unit=stated.get(column.index, column.unit)) for column in columns]
        count += 1
    return sheet.where(index >= count for index in range(len(sheet))), columns


def without_summary(sheet: Sheet) -> Sheet:
    """Drop the last rows if they call themselves totals, means or the like, as no row above them does."""
    words = []
    for row in reversed(sheet.rows[-SUMMARY_ROWS:]):
        found = [(index, text.strip()) for index, text in enumerate(row) if _SUMMARY.fullmatch(text.strip(" :"))]
        if not found:
            break
        words.append(found[0])
    body = sheet.where(index < len(sheet) - len(words) for index in range(len(sheet)))
    if not len(body) or len(set(words)) < len(words) or any(word in body.texts(index) for index, word in words):
        return sheet
    return body


def check_no_total(sheet: Sheet, position: np.ndarray) -> None:
    """Refuse a last row that is the sum of all above it, but does not say so."""
    if len(position) <= FEWEST_SUMMED:
        return
    sums = position[:-1].sum(axis=0)
    if (position[-1] > position[:-1].max(axis=0)).any() and np.allclose(position[-1], sums, rtol=SUM_TOLERANCE):
        raise InputError(f"line {sheet.lines[-1]} holds the sums of the lines above it, and no point; remove it")


def one_movie(sheet: Sheet, columns: list[Column], time: Column, reading: Reading) -> tuple[np.ndarray, str | None]:
    """Mark the rows of the series and the channel that were chosen. Also returns that series' name.

    `columns` are those that are neither the time nor an axis.
    """
    keep = np.ones(len(sheet), bool)
    series = None
    if movie_columns := _movie_columns(sheet, columns, time):
        own = ["_".join(parts) for parts in zip(*(sheet.texts(column.index) for column in movie_columns))]
        names = list(dict.fromkeys(own))
        if reading.series is None:
            headers = " and ".join(column.header for column in movie_columns)
            message = (
                f"it holds {len(names)} movies, told apart by {headers}; choose one with --series: {listed(names)}"
            )
            raise SeriesNeeded(message, tuple(names))
        series = names[choose(reading.series, names, "--series")]
        keep &= np.array(own) == series
    for column in named(columns, _CHANNEL):
        own = sheet.texts(column.index)
        names = sorted(set(own))
        if len(names) > 1 and reading.channel is None:
            raise InputError(
                f"its column {column.header} has several channels; choose one with --channel: {listed(names)}"
            )
        if len(names) > 1 and reading.channel is not None:
            keep &= np.array(own) == names[choose(reading.channel, names, "--channel")]
    return keep, series


def _movie_columns(sheet: Sheet, columns: list[Column], time: Column) -> list[Column]:
    """The columns that tell several wells or positions apart, without those that only repeat an earlier one."""
    times = sheet.texts(time.index)
    frames = len(set(times))
    found: list[Column] = []
    movie: list[tuple[str, ...]] = [()] * len(sheet)
    for column in named(columns, _MOVIE) + named(columns, _OF_AN_IMAGE):
        values = sheet.texts(column.index)
        finer = [(*known, value) for known, value in zip(movie, values)]
        movies = len(set(finer))
        if movies == len(set(movie)):
            continue
        # A movie has several frames. A column that changes with every frame or every row is something else.
        frames_of_movies = len(set(zip(finer, times)))
        is_per_image = frames_of_movies == frames
        if frames_of_movies >= 2 * movies and (is_per_image or re.fullmatch(_MOVIE, column.name)):
            found.append(column)
            movie = finer
    return found
