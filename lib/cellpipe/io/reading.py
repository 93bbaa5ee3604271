"""How an input is to be read: the options that all commands share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Final, Literal

from cellpipe.base.errors import InputError
from cellpipe.model import Grid

LABELS: Final = "labels"
NAMES_LISTED = 12  # in a message; a plate may have hundreds of series


@dataclass(frozen=True)
class Reading:
    """How to read an input.

    Attributes
    ----------
    axes
        A letter of TCZYX for each of the input's axes.
    channel
        The channel to read: its number from 0, or its name.
    spacing, unit
        A voxel's sides, ([z,] y, x), and their unit as `units.parse_spacing` gives it. They overrule the file's.
    interval
        The seconds from one frame to the next. It overrules the file's.
    series
        The position, well or scene to read: its number from 0, or its name.
    pattern
        A glob that tells which files of a folder are the movie.
    columns
        The header of a table's column for each of "frame", "z", "y" and "x" that the user named.
    labels
        The path of a graph's label image.
    background
        The pixel value of the masks' background, where the masks do not show it.
    foreground
        The values whose connected pieces are the cells, or "labels" if each value is one cell; None to find out.
    first_image
        The frame of the images that the masks' first frame belongs to, where their numbers do not say.
    main_input
        The path of the command's main input, whose files `pattern` selects.
    relinks
        Whether the caller links the objects anew, so that the input's own links need not be a valid lineage.
    masks
        Whether the input holds masks, or else images.
    every_channel
        Whether the caller reads all channels, so that none has to be chosen.
    is_secondary
        Whether the input only goes with the main one. It then uses an option only where it would be unclear without.
    like
        The grid of the masks that these images go with. It settles the axes that the images leave unclear.
    """

    axes: str | None = None
    channel: int | str | None = None
    spacing: tuple[float, ...] | None = None
    workers: int = 1
    unit: str | None = None
    interval: float | None = None
    series: int | str | None = None
    pattern: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    labels: str | None = None
    background: int | None = None
    foreground: tuple[int, ...] | Literal["labels"] | None = None
    first_image: int | None = None
    main_input: str | None = None
    relinks: bool = False
    masks: bool = True
    every_channel: bool = False
    is_secondary: bool = False
    like: Grid | None = None

    @property
    def secondary(self) -> "Reading":
        """How to read an input that goes with the main one, such as its images or its truth."""
        return replace(self, is_secondary=True, spacing=None, unit=None, interval=None, labels=None, relinks=False)

    @property
    def is_only_input(self) -> bool:
        """Whether --channel and --series can mean no other input, so that they must fit this one."""
        return not self.masks and not self.is_secondary


def choose(wanted: int | str, names: Sequence[str], option: str) -> int:
    """The index of the channel or series that a user named by its number or its name.

    >>> choose("gfp", ["DAPI", "GFP"], "--channel")
    1
    """
    text = str(wanted)
    if text.isdecimal() and int(text) < len(names):
        return int(text)
    if text.isdecimal() and any(name.isdecimal() and int(name) < len(names) for name in names):
        # Or else 1, 2 and 3 would choose the second, the third, and the third again.
        raise InputError(f"{option} counts from 0, so {text} is too high; choose from {listed(names)}")
    exact = [index for index, name in enumerate(names) if name == text]
    matches = exact or [index for index, name in enumerate(names) if name.casefold() == text.casefold()]
    if len(matches) == 1 and text:
        return matches[0]
    if len(names) == 1:
        raise InputError(f"it has only one {option.lstrip('-')}, so {option} {text} does not fit; leave it out")
    problem = "names several" if matches else "is not in it"
    raise InputError(f"{option} {text} {problem}; choose from {listed(names)}")


def listed(names: Sequence[str]) -> str:
    """The choices in words, for a message.

    >>> listed(["DAPI", "GFP"]), listed(["", ""])
    ('0 (DAPI), 1 (GFP)', '0 to 1')
    """
    if not any(names):
        return f"0 to {len(names) - 1}"
    choices = [f"{index} ({name})" if name else str(index) for index, name in enumerate(names)]
    if len(choices) > NAMES_LISTED:
        choices[NAMES_LISTED - 1 : -1] = ["..."]
    return ", ".join(choices)


def parse_columns(text: str) -> dict[str, str]:
    """The headers that --columns gives.

    >>> parse_columns("frame=Time,y=Row,x=Col")
    {'frame': 'Time', 'y': 'Row', 'x': 'Col'}
    """
    columns = {}
    for part in text.split(","):
        meaning, _, header = part.partition("=")
        meaning = meaning.strip().lower()
        if meaning not in ("frame", "z", "y", "x") or meaning in columns or not header.strip():
            raise InputError(f"{text!r} must name each of frame, z, y and x at most once, as in frame=A,y=B,x=C")
        columns[meaning] = header.strip()
    return columns


def parse_axes(text: str) -> str:
    """Axes in capitals, if they can be those of a movie."""
    axes = text.upper()
    if not set("YX") <= set(axes) <= set("TCZYX") or len(set(axes)) < len(axes):
        raise InputError(f"{text!r} must name Y, X and any of T, C, Z once each, as in TZYX")
    return axes


def parse_foreground(text: str) -> tuple[int, ...] | Literal["labels"]:
    """The value of --foreground.

    >>> parse_foreground("1,2"), parse_foreground("labels")
    ((1, 2), 'labels')
    """
    if text == LABELS:
        return LABELS
    values = [value.strip() for value in text.split(",")]
    if not all(value.isdecimal() for value in values):
        raise InputError(f"{text!r} must be pixel values, as in 1 or 1,2, or the word {LABELS}")
    return tuple(map(int, values))
