"""What the names of a folder's files say: each file's frame, and maybe its series, its channel and its slice."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from cellpipe.base.errors import InputError
from cellpipe.io.listing import natural, skeleton, stem

FRAME_DIGITS = 4  # a number that is padded this far counts frames, whatever word stands before it

_SCHEMES = [
    r"(?P<series>img)_(?P<frame>[0-9]{9})_(?P<channel>.*)_(?P<z>[0-9]{3})",  # Micro-Manager 1.4
    r"(?P<series>r[0-9]+c[0-9]+f[0-9]+)p(?P<z>[0-9]+)-(?P<channel>ch[0-9]+)sk(?P<frame>[0-9]+)fk1fl1",  # Harmony
]
"""Programs whose names cannot be told by the words in them."""
_INCUCYTE = re.compile(r"(.*)_([0-9]{2})d([0-9]{2})h([0-9]{2})m(.*)")  # days, hours and minutes since the start

_DYES = (
    "dapi|hoechst|[cgry]fp|egfp|mcherry|fitc|tritc|cy[357]|bf|brightfield|dic|phase|red|green|blue"
    "|(?<![0-9])[3-7][0-9][0-9]nm"
)
_CHANNEL = re.compile(
    rf"(?<![a-z])(?:w[0-9](?P<name>[a-z][^_]*)(?=_)|(?:channel_?|ch_?|c|w)[0-9]+|(?:{_DYES})(?![a-z0-9]))",
    re.IGNORECASE,
)
_SLICE = re.compile(r"(?<![a-z])(?:z|slice|plane)_?(?P<name>[0-9]+)", re.IGNORECASE)
# Each of these matches the text before a number.
_BEFORE_TIME = re.compile(r"(?<![a-z])(t|tp|time|timepoint|frame)[ _=-]?$", re.IGNORECASE)
_BEFORE_NO_TIME = re.compile(r"(?<![a-z])(pos|position|well|site|scene|series|xy|fov|channel|ch)$", re.IGNORECASE)
_BEFORE_SERIES = re.compile(r"(?<![a-z])(pos|position|well|site|scene|series|xy|fov|field|tile|[a-s])[ _-]?$", re.I)
_ENDS_AS_A_SERIES = re.compile(
    r"(?<![A-Za-z])((?i:pos|position|well|site|scene|series|fov|field|movie|s)[ _-]?|[A-H])[0-9]{1,2}[^0-9]*$"
)


class Place(NamedTuple):
    """Where a file belongs in its movie. Its channel is "" and its slice 0 if names do not differ in these."""

    frame: int
    channel: str = ""
    z: int = 0


@dataclass
class Files:
    """The files of one series, by their place.

    Their frame numbers are padded to a width of `digits`. Where names give times, the numbers are `in_minutes`.
    """

    name: str
    digits: int
    in_minutes: bool = False
    by_place: dict[Place, str] = field(default_factory=dict)

    @property
    def channels(self) -> list[str]:
        return sorted({place.channel for place in self.by_place}, key=natural)

    def frames(self, channel: str) -> dict[int, str]:
        """One file of each frame that a channel has, by rising number."""
        return {place.frame: name for place, name in sorted(self.by_place.items()) if place.channel == channel}

    def slices(self, channel: str) -> list[int]:
        return sorted({place.z for place in self.by_place if place.channel == channel})


class _Parts(NamedTuple):
    series: str
    frame: str
    channel: str = ""
    z: str = "0"


def sorted_into_series(names: list[str], is_time_stated: bool = False) -> list[Files]:
    """The series that some files make up. Whatever differs beyond frame, channel and slice tells them apart.

    With `is_time_stated`, a number that alone varies is the frame's, whatever word stands before it.

    Examples
    --------
    >>> movies = sorted_into_series([f"x_s{s}_w{w}_t{t}.tif" for s in (1, 2) for w in (1, 2) for t in (5, 6)])
    >>> [movie.name for movie in movies], movies[0].channels, list(movies[0].frames("w1"))
    (['s1', 's2'], ['w1', 'w2'], [5, 6])
    """
    stems = [stem(name) for name in names]
    times = [match for match in map(_INCUCYTE.fullmatch, stems) if match]
    in_minutes = len(times) == len(stems)
    if in_minutes:
        stems = [f"{time[1]}_t{(int(time[2]) * 24 + int(time[3])) * 60 + int(time[4]):05}{time[5]}" for time in times]
    parts = _parsed(stems, is_time_stated)
    keys = sorted({part.series for part in parts}, key=natural)
    digits = min(len(part.frame) for part in parts)
    series = {key: Files(name, digits, in_minutes) for key, name in zip(keys, distinguishing(keys))}
    for name, part in zip(names, parts):
        place = Place(int(part.frame or 0), part.channel, int(part.z))
        twin = series[part.series].by_place.setdefault(place, name)
        if twin != name:
            raise InputError(f"frame {place.frame} is there twice, as {twin} and {name}; remove one")
    return list(series.values())


def distinguishing(names: list[str]) -> list[str]:
    """The words in which names differ.

    >>> distinguishing(["day1_pos1_gfp", "day1_pos12_gfp"])
    ['pos1', 'pos12']
    """
    if len(names) == 1:
        return [""]
    words = [re.split(r"([ _.-]+)", name) for name in names]
    start = _shared_start(words)
    end = _shared_start([each[start:][::-1] for each in words])
    if all("".join(each[start : len(each) - end]).isdecimal() for each in words):
        start = max(0, start - 2)  # with the word before it, since --series takes a bare number for a place
    return ["".join(each[start : len(each) - end]).strip(" _.-") or name for each, name in zip(words, names)]


def _shared_start(lists: list[list[str]]) -> int:
    """How many first words the lists have in common."""
    differing = (place for place, column in enumerate(zip(*lists)) if len(set(column)) > 1)
    return next(differing, min(map(len, lists)))


def names_a_series(name: str) -> bool:
    """Whether a name's last number is that of a position, a well or a channel, and none is a time.

    >>> [names_a_series(name) for name in ("day1_pos3.tif", "B02_masks.tif", "movie 2.tif", "pos3_001.tif")]
    [True, True, True, False]
    """
    texts = skeleton(stem(name))[:-1]
    if not texts or any(map(_BEFORE_TIME.search, texts)):
        return False
    last_number = re.findall("[0-9]+", stem(name))[-1]
    return _is_no_time(texts[-1], last_number) or bool(_ENDS_AS_A_SERIES.search(stem(name)))


def _is_no_time(text_before: str, number: str) -> bool:
    """Whether a number is that of a position or a channel. Fiji saves the frames of Pos0 as Pos00000 and so on."""
    return bool(_BEFORE_NO_TIME.search(text_before)) and len(number) < FRAME_DIGITS


def _parsed(stems: list[str], is_time_stated: bool) -> list[_Parts]:
    for scheme in _SCHEMES:
        matches = [match for match in map(re.compile(scheme).fullmatch, stems) if match]
        if len(matches) == len(stems):
            return [_Parts(**match.groupdict()) for match in matches]
    if (place := _only_number(stems, is_time_stated)) is not None:
        return [_Parts("", re.findall("[0-9]+", each)[place]) for each in stems]
    channels, stems = _cut_out(_CHANNEL, stems)
    slices, stems = _cut_out(_SLICE, stems)
    alike = defaultdict(list)
    for each in stems:
        alike[skeleton(each)].append(each)
    places = {key: _frame_place(group) for key, group in alike.items()}
    parts = []
    for each, channel, z in zip(stems, channels, slices):
        pieces = re.split("([0-9]+)", each)
        frame = ""
        if (place := places[skeleton(each)]) is not None:
            frame = pieces.pop(2 * place + 1)
        parts.append(_Parts("".join(pieces), frame, channel, z or "0"))
    return parts


def _varying(stems: list[str]) -> list[int]:
    """Which of the numbers in names of one skeleton differ between them."""
    columns = zip(*(re.findall("[0-9]+", each) for each in stems))
    return [place for place, column in enumerate(columns) if len(set(map(int, column))) > 1]


def _only_number(stems: list[str], is_time_stated: bool) -> int | None:
    """Which number is the frame's, if nothing else differs and no word says that it is something else."""
    texts = skeleton(stems[0])
    if len(texts) == 1 or any(skeleton(each) != texts for each in stems):
        return None
    timed = [place for place, text in enumerate(texts[:-1]) if _BEFORE_TIME.search(text)]
    varying = _varying(stems)
    if not varying:
        return timed[-1] if timed else -1
    number = re.findall("[0-9]+", stems[0])[varying[0]]
    if len(varying) > 1 or (_is_no_time(texts[varying[0]], number) and not is_time_stated):
        return None
    if timed and _SLICE.search(f"{texts[varying[0]]}0"):
        return None
    return varying[0]


def _cut_out(token: re.Pattern[str], stems: list[str]) -> tuple[list[str], list[str]]:
    """The value of a token that all names have and that differs between them, and the names without it."""
    found = [list(token.finditer(each)) for each in stems]
    for back in range(1, min(map(len, found)) + 1):
        matches = [own[-back] for own in found]
        values = [match["name"] or match[0] for match in matches]
        if len(set(values)) > 1:
            return values, [f"{each[: match.start()]}_{each[match.end() :]}" for each, match in zip(stems, matches)]
    return [""] * len(stems), stems


def _frame_place(stems: list[str]) -> int | None:
    """Which of the numbers in names of one skeleton is the frame's, if any."""
    texts = skeleton(stems[0])[:-1]
    varying = _varying(stems)
    timed = [place for place, text in enumerate(texts) if _BEFORE_TIME.search(text)]
    if timed_and_varying := [place for place in timed if place in varying]:
        return timed_and_varying[-1]
    unexplained = [place for place in varying if not _BEFORE_SERIES.search(texts[place])]
    if not unexplained and varying and not timed and not _BEFORE_NO_TIME.search(texts[varying[-1]]):
        unexplained = varying  # such as the s and the f of a_s1_f001
    if len(unexplained) > 1:
        raise InputError(
            f"{stems[0]} and {stems[-1]} differ in more than a frame number; "
            "select the files of one movie with --pattern, or put a t before the frame's number"
        )
    return next(iter(unexplained + timed[::-1]), None)
