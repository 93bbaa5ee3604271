"""Which rows of a table of points are the points of one movie."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.io import filenames, listing, units
from cellpipe.io.faults import SeriesNeeded
from cellpipe.io.point_columns import IMAGE_NUMBER, Column, named
from cellpipe.io.reading import NAMES_LISTED, Reading, choose, listed
from cellpipe.io.sheet import Sheet, as_number

HEADER_FORMS = 3  # TrackMate repeats its header in as many more lines, the last of which has the units
SUMMARY_ROWS = 8  # at most, at a table's end
FEWEST_SUMMED = 4  # rows; with fewer, a point may equal the sum of the others by chance
SUM_TOLERANCE = 1e-3  # relative, for a sum that was rounded
_SUMMARY = re.compile(
    r"(grand |sub)?totals?|sum(me)?|gesamt|mean|average|avg|median|sd|std(ev)?|min(imum)?|max(imum)?|count",
    re.IGNORECASE,
)
_MOVIE = (
    "(image)?(metadata)?(plate|well|site|pos|position|series|scene|fov|field|source|movie|video|file|image(?!number)"
    "|sample|experiment|dataset|replicate)(id|name|number)?|(image)?groupnumber"
)
_OF_AN_IMAGE = "(image)?(metadata|filename|pathname).*"  # CellProfiler's columns with one value for each image
_CLOCK = "(image)?(metadata(t|frame|time|timepoint)(index|number)?|groupindex)"  # those of them that count frames
_NAMED_FRAME = r"(?i)(?<![a-z])(t|time|frame)_?[0-9]"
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


def check_no_total(sheet: Sheet, time: np.ndarray, position: np.ndarray) -> None:
    """Refuse a last row that is the sum or the mean of all above it, but does not say so."""
    if len(position) <= FEWEST_SUMMED:
        return
    sums = position[:-1].sum(axis=0)
    if (position[-1] > position[:-1].max(axis=0)).any() and np.allclose(position[-1], sums, rtol=SUM_TOLERANCE):
        raise InputError(f"line {sheet.lines[-1]} holds the sums of the lines above it, and no point; remove it")
    rows = np.column_stack([time, position])
    if time[-1] < time[-2] and np.allclose(rows[-1], rows[:-1].mean(axis=0), rtol=SUM_TOLERANCE):
        raise InputError(f"line {sheet.lines[-1]} holds the means of the lines above it, and no point; remove it")


def one_movie(sheet: Sheet, columns: list[Column], time: Column, reading: Reading) -> tuple[np.ndarray, str | None]:
    """Mark the rows of the series and the channel that were chosen. Also returns that series' name.

    `columns` are those that are neither the time nor an axis.
    """
    keep = np.ones(len(sheet), bool)
    series = None
    if by_header := _movie_columns(sheet, columns, time):
        own = ["_".join(parts) for parts in zip(*by_header.values())]
        names = list(dict.fromkeys(own))
        if reading.series is None:
            raise SeriesNeeded(
                f"it holds {len(names)} movies, told apart by {' and '.join(by_header)}; "
                f"choose one with --series: {_choices(names)}; or remove that column if it is one movie",
                tuple(names),
            )
        chosen = _chosen(reading.series, names, "--series")
        keep &= np.array(own) == chosen
        series = None if chosen.isdecimal() else chosen  # in a file of images, that number would be a place
    for column in named(columns, _CHANNEL):
        own = sheet.texts(column.index)
        names = sorted(set(own))
        if len(names) > 1 and reading.channel is None:
            raise InputError(
                f"its column {column.header} has several channels; choose one with --channel: {_choices(names)}"
            )
        if len(names) > 1 and reading.channel is not None:
            keep &= np.array(own) == _chosen(reading.channel, names, "--channel")
    return keep, series


def _chosen(wanted: int | str, names: list[str], option: str) -> str:
    """The value that the user chose. Where a column holds numbers, a number is one of them and no place in a list."""
    if not all(map(str.isdecimal, names)):
        return names[choose(wanted, names, option)]
    for name in names:
        if str(wanted).isdecimal() and int(wanted) == int(name):
            return name
    raise InputError(f"{option} {wanted} is not in it; choose from {_choices(names)}")


def _choices(names: list[str]) -> str:
    if not all(map(str.isdecimal, names)):
        return listed(names)
    return ", ".join(names[:NAMES_LISTED]) + (", ..." if len(names) > NAMES_LISTED else "")


def _movie_columns(sheet: Sheet, columns: list[Column], time: Column) -> dict[str, list[str]]:
    """The values, by header, that tell wells or positions apart, without those that only repeat an earlier column."""
    times = sheet.texts(time.index)
    frames = len(set(times))
    found = {}
    movie: list[tuple[str, ...]] = [()] * len(sheet)
    of_an_image = [column for column in named(columns, _OF_AN_IMAGE) if not re.fullmatch(_CLOCK, column.name)]
    for column in named(columns, _MOVIE) + of_an_image:
        values = _without_frames(sheet.texts(column.index))
        finer = [(*known, value) for known, value in zip(movie, values)]
        movies = len(set(finer))
        if movies == len(set(movie)):
            continue
        # A movie has several frames. A column that changes with every frame or every row is something else.
        frames_of_movies = len(set(zip(finer, times)))
        is_per_image = frames_of_movies == frames
        if frames_of_movies >= 2 * movies and (is_per_image or re.fullmatch(_MOVIE, column.name)):
            found[column.header] = values
            movie = finer
    if not found and time.name == IMAGE_NUMBER:
        return _by_clock(sheet, named(columns, _CLOCK), times)
    return found


def _without_frames(values: list[str]) -> list[str]:
    """The series that each value belongs to, if they are the names of the frames' files; else the values."""
    names = sorted(set(values))
    if len(names) < 2 or not all(map(listing.is_frame, names)):
        return values
    try:
        movies = filenames.sorted_into_series(names)
    except InputError:
        return values
    if len(movies) == 1 and not any(re.search(_NAMED_FRAME, name) for name in names):
        return values  # the numbers may as well be those of whole movies
    series = {name: movie.name for movie in movies for name in movie.by_place.values()}
    return [series[value] for value in values]


def _by_clock(sheet: Sheet, clocks: list[Column], images: list[str]) -> dict[str, list[str]]:
    """CellProfiler's movies, from 0, where only a frame number that comes again tells them apart."""
    for clock in clocks:
        stamps = dict(zip(images, sheet.texts(clock.index)))
        seen: Counter[str] = Counter()
        movie = {}
        for image in sorted(stamps, key=listing.natural):
            movie[image] = str(seen[stamps[image]])
            seen[stamps[image]] += 1
        if 1 < len(seen) <= len(stamps) / 2:
            return {f"the repeats in {clock.header}": [movie[image] for image in images]}
    return {}
