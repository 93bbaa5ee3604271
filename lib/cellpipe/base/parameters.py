"""Methods' parameters: declared once as fields, checked when made, and kept in TOML files."""

import difflib
import math
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from importlib.resources import files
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
    return isinstance(value, int | float) and not isinstance(value, bool) and low <= value <= high and value < math.inf


def _fault(value: Any, kind: Any, low: float, high: float, ramps: bool, **_: Any) -> str | None:
    """What a value should have been, if it is wrong."""
    span = f"from {low:g}" + f" to {high:g}" * (high < math.inf)
    if isinstance(kind, tuple):
        return None if value in kind else f"one of {', '.join(kind)}"
    if kind is bool:
        return None if isinstance(value, bool) else "true or false"
    if kind is list:
        valid = isinstance(value, list | tuple) and all(_is_number(item, low, high) for item in value)
        return None if valid else f"a list of numbers {span}"
    if kind is int:
        return None if _is_number(value, low, high) and isinstance(value, int) else f"a whole number {span}"
    ends = value if ramps and isinstance(value, list | tuple) and len(value) == 2 else [value]
    return (
        None if all(_is_number(end, low, high) for end in ends) else f"a number {span}" + ", or [first, last]" * ramps
    )


@dataclass(frozen=True)
class Parameters:
    """The parameters of the tool `section`. Where `ramps` allows it, a number may be a pair that `at` interpolates."""

    section: ClassVar[str]
    ramps: ClassVar[bool] = False

    def __post_init__(self) -> None:
        for each in (each for each in fields(self) if each.metadata):
            value = getattr(self, each.name)
            if value is not each.default and (wanted := _fault(value, ramps=self.ramps, **each.metadata)):
                raise InputError(f"{each.name} is {value!r}; it must be {wanted}")
            if isinstance(value, list):
                object.__setattr__(self, each.name, tuple(value))

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        known = [each.name for each in fields(cls) if each.metadata]
        if unknown := next((name for name in values if name not in known), None):
            close = difflib.get_close_matches(unknown, known, 1, 0)[0]
            raise InputError(f"{cls.section} has no parameter {unknown!r}; the nearest is {close!r}")
        return cls(**values)

    @property
    def values(self) -> dict[str, Any]:
        """All that are set."""
        return {f.name: value for f in fields(self) if f.metadata and (value := getattr(self, f.name)) is not None}

    def at(self, t: int, frames: int) -> Self:
        """The values for frame `t` of `frames`."""
        pairs = {f.name: getattr(self, f.name) for f in fields(self) if f.metadata.get("kind") is float}
        share = t / max(frames - 1, 1)
        return replace(
            self, **{name: v[0] + share * (v[1] - v[0]) for name, v in pairs.items() if isinstance(v, tuple)}
        )


def parse(text: str) -> Document:
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"it is no TOML: {error}") from None
    if (version := document.pop("format_version", FORMAT_VERSION)) not in range(1, FORMAT_VERSION + 1):
        raise InputError(f"it has format version {version}, past {FORMAT_VERSION}; upgrade cellpipe")
    for name, values in document.items():
        if name not in SECTIONS or not isinstance(values, dict):
            raise InputError(f"{name!r} is no section; put parameters under [{'], ['.join(SECTIONS)}]")
    return document


def as_toml(document: Document) -> str:
    import tomli_w

    return tomli_w.dumps({"format_version": FORMAT_VERSION, **document})


def overlay(*documents: Document) -> Document:
    """Later documents win."""
    sections = [name for name in SECTIONS if any(name in document for document in documents)]
    return {name: {k: v for document in documents for k, v in document.get(name, {}).items()} for name in sections}


def preset_names() -> list[str]:
    """Data sets and "primary...", and then variants such as NAME/02 and NAME/2024."""
    stems = (
        file.name.removesuffix(".toml") for file in files("cellpipe.presets").iterdir() if file.name.endswith("toml")
    )
    return sorted(stem.replace("_", "/") for stem in stems)


def preset(name: str) -> Document:
    """A preset's values. A variant NAME/VARIANT lies over NAME; a sequence without settings of its own has NAME's."""
    (base, _, variant), known = name.rstrip("/").partition("/"), preset_names()
    chain = [part for part in (base, f"{base}/{variant}") if part in known]
    if base not in known or (variant not in ("", "01", "02") and len(chain) < 2):
        raise InputError(f"there is no preset {name!r}; choose from {', '.join(known)}")
    folder = files("cellpipe.presets")
    return overlay(*(parse(folder.joinpath(f"{part.replace('/', '_')}.toml").read_text("utf-8")) for part in chain))
