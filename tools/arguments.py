"""Declaring a command's options, and parsing their values."""

import argparse
import math
import re
from collections.abc import Callable
from dataclasses import field
from importlib import import_module
from typing import Any

from cellpipe.base.errors import InputError


def option(default: Any, text: str, metavar: str | None = None, **settings: Any) -> Any:
    """A field of an options class. Its help ends with its default; `settings` go to argparse."""
    is_shown = default is not None and not isinstance(default, bool | tuple)
    text += f" (default: {default})" if is_shown else ""
    return field(default=default, metadata={"help": text, "metavar": metavar, **settings})


def input_option(what: str) -> Any:
    return option("-", f"{what}, in any format", "INPUT", args=["input"], nargs="?", type=str)


def output_option(what: str) -> Any:
    return option("-", what, "OUTPUT", args=["-o", "--output"])


def number(kind: type, low: float, high: float = math.inf, *, above: bool = False) -> Callable[[str], Any]:
    """A parser of numbers from `low`, or `above` it, to `high`."""
    wanted = "whole number" if kind is int else "number"
    wanted += f" above {low:g}" if above else f" from {low:g}"
    if high < math.inf:
        wanted += f" to {high:g}"

    def parse(text: str) -> Any:
        try:
            value = kind(text)
        except ValueError:
            value = math.nan
        if not (low <= value <= high and math.isfinite(value)) or (above and value == low):
            raise argparse.ArgumentTypeError(f"{text!r} is no {wanted}")
        return value

    return parse


def several(parse: Callable[[str], Any], *counts: int) -> Callable[[str], tuple]:
    """A parser of values separated by commas: any number, or one of `counts`."""

    def parse_all(text: str) -> tuple:
        parts = text.split(",")
        if counts and len(parts) not in counts:
            raise argparse.ArgumentTypeError(f"{text!r} must be {' or '.join(map(str, counts))} values with commas")
        return tuple(map(parse, parts))

    return parse_all


def frame_range(text: str) -> tuple[int | None, ...]:
    """The first and the last frame of a range; None for an end that is left open."""
    match = re.fullmatch(r"([0-9]*)[:-]([0-9]*)", text)
    if not match:
        raise argparse.ArgumentTypeError(f"{text!r} is no range such as 10:50, 10: or :50")
    return tuple(int(end) if end else None for end in match.groups())


def one_for_each(inputs: list[str], given: list[str] | None, name: str) -> list[str | None]:
    """The values of a repeated option that goes with each input, or None for each."""
    if given and len(given) != len(inputs):
        raise InputError(f"{len(inputs)} inputs have {len(given)} {name}; give one for each")
    return [*given] if given else [None] * len(inputs)


def parsed_by(module: str, function: str) -> Callable[[str], Any]:
    """A parser of the library's. It is imported only if its option is given, so that --help stays quick."""

    def parse(text: str) -> Any:
        try:
            return getattr(import_module(f"cellpipe.io.{module}"), function)(text)
        except InputError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return parse


class Spacing(tuple[float, ...]):
    """The value of --spacing: a voxel's sides, which may have a unit."""

    unit: str | None = None


def spacing_with_unit(text: str) -> Spacing:
    sides, unit = parsed_by("units", "parse_spacing")(text)
    spacing = Spacing(sides)
    spacing.unit = unit
    return spacing
