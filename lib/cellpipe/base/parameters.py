"""Methods' parameters: declared once as fields, checked when made, and kept in TOML files."""

import difflib
import math
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from importlib.resources import files
from numbers import Integral, Real
from typing import Any, ClassVar, Self

from cellpipe.base.errors import InputError

FORMAT_VERSION = 1
SECTIONS = ("segment-classic", "track-viterbi", "track-graph", "track-overlap")

Document = dict[str, dict[str, Any]]
"""The values for each tool."""


def parameter(
    default: Any, text: str, low: float = 0, high: float = math.inf, *, kind: Any = None, tuned: bool = True
) -> Any:
    """A field of `Parameters`. `kind` is float, int, bool, list or a tuple of words; by default that of `default`."""
    kind = kind or (float if default is None else type(default))
    return field(default=default, metadata={"text": text, "kind": kind, "low": low, "high": high, "tuned": tuned})


def _is_number(value: Any, low: float, high: float) -> bool:
    if isinstance(value, bool) or not isinstance(value, Real):
        return False
    return math.isfinite(value) and low <= float(value) <= high


def _fault(value: Any, about: Mapping[str, Any], ramps: bool) -> str | None:
    """What a value should have been, if it is wrong. `about` is its field's metadata."""
    kind = about["kind"]
    if isinstance(kind, tuple):
        return None if value in kind else f"one of {', '.join(kind)}"
    if kind is bool:
        return None if isinstance(value, bool) else "true or false"

    def in_range(number: Any) -> bool:
        return _is_number(number, about["low"], about["high"])

    span = f"from {about['low']:g}"
    if about["high"] < math.inf:
        span += f" to {about['high']:g}"
    several = isinstance(value, list | tuple)
    if kind is list:
        return None if several and all(map(in_range, value)) else f"a list of numbers {span}"
    if kind is int:
        return None if in_range(value) and isinstance(value, Integral) else f"a whole number {span}"
    if in_range(value) or (ramps and several and len(value) == 2 and all(map(in_range, value))):
        return None
    return f"a number {span}, or [first, last]" if ramps else f"a number {span}"


@dataclass(frozen=True)
class Parameters:
    """The parameters of the tool `section`. Where `ramps` allows it, a number may be a pair that `at` interpolates."""

    section: ClassVar[str]
    ramps: ClassVar[bool] = False

    def __post_init__(self) -> None:
        for each in fields(self):
            value = getattr(self, each.name)
            if not each.metadata or value is each.default:
                continue
            if wanted := _fault(value, each.metadata, self.ramps):
                raise InputError(f"{each.name} is {value!r}; it must be {wanted}")
            if isinstance(value, list):
                object.__setattr__(self, each.name, tuple(value))

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """The parameters with these values. An unknown name is refused with the nearest known one."""
        known = [each.name for each in fields(cls) if each.metadata]
        for name in values:
            if name not in known:
                (nearest,) = difflib.get_close_matches(name, known, n=1, cutoff=0)
                raise InputError(f"{cls.section} has no parameter {name!r}; the nearest is {nearest!r}")
        return cls(**values)

    @property
    def values(self) -> dict[str, Any]:
        """All that are set."""
        values = {each.name: getattr(self, each.name) for each in fields(self) if each.metadata}
        return {name: value for name, value in values.items() if value is not None}

    def at(self, t: int, frames: int) -> Self:
        """The values for frame `t` of `frames`."""
        share = t / max(frames - 1, 1)
        interpolated: dict[str, Any] = {}
        for each in fields(self):
            value = getattr(self, each.name)
            if each.metadata.get("kind") is float and isinstance(value, tuple):
                first, last = value
                interpolated[each.name] = first + share * (last - first)
        return replace(self, **interpolated) if interpolated else self


def parse(text: str) -> Document:
    """The sections of a parameter file.

    >>> parse("[track-graph]\\ndelta_t = 3")
    {'track-graph': {'delta_t': 3}}
    """
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"it is no TOML: {error}") from None
    version = document.pop("format_version", FORMAT_VERSION)
    if not isinstance(version, int) or version < 1:
        raise InputError(f"format_version is {version!r}; it must be {FORMAT_VERSION}, without quotes")
    if version > FORMAT_VERSION:
        raise InputError(f"it has format version {version}, past {FORMAT_VERSION}; upgrade cellpipe")
    for name, values in document.items():
        if name not in SECTIONS or not isinstance(values, dict):
            raise InputError(f"{name!r} is no section; put parameters under [{'], ['.join(SECTIONS)}]")
    return document


def is_parameter_file(start: bytes) -> bool:
    """Whether a file begins as `as_toml` writes it."""
    sections = "|".join(SECTIONS)
    return bool(re.match(rf"format_version = \d+\s+\[({sections})\]".encode(), start))


def as_toml(document: Document) -> str:
    import tomli_w

    return tomli_w.dumps({"format_version": FORMAT_VERSION, **document})


def overlay(*documents: Document) -> Document:
    """Later documents win."""
    merged: Document = {}
    for section in SECTIONS:
        for document in documents:
            if section in document:
                merged[section] = merged.get(section, {}) | document[section]
    return merged


def preset_names() -> list[str]:
    """Data sets and "primary...", and then variants such as NAME/02 and NAME/2024."""
    names = [file.name for file in files("cellpipe.presets").iterdir()]
    return sorted(name.removesuffix(".toml").replace("_", "/") for name in names if name.endswith(".toml"))


def preset(name: str) -> Document:
    """A preset's values. A variant NAME/VARIANT lies over NAME; a sequence without settings of its own has NAME's.

    >>> preset("Fluo-N2DL-HeLa")["track-viterbi"]["sigma"]
    5
    """
    base, _, variant = name.rstrip("/").partition("/")
    known = preset_names()
    has_own_file = f"{base}/{variant}" in known
    if base not in known or not (has_own_file or variant in ("", "01", "02")):
        raise InputError(f"there is no preset {name!r}; choose from {', '.join(known)}")
    stems = [base, f"{base}_{variant}"] if has_own_file else [base]
    folder = files("cellpipe.presets")
    return overlay(*(parse(folder.joinpath(f"{stem}.toml").read_text("utf-8")) for stem in stems))
