"""What the commands that take presets and parameter files have in common."""

import argparse
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from .command import Common, option

if TYPE_CHECKING:
    from cellpipe.base.parameters import Document, Parameters


Settings = TypeVar("Settings", bound="Parameters")


def params_option() -> Any:
    return option(None, "a TOML file of parameters, as tune-params writes it", "FILE")


def _assignment(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} must be NAME=VALUE, as in min_area=50")
    try:
        return name.strip(), tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return name.strip(), value.strip()


@dataclass(frozen=True)
class TakesParameters(Common):
    """Options of every command whose method has many parameters. Each overrides the one before."""

    preset: str | None = option(
        None, "published settings: a data set's name, perhaps with /02 or /2024; or primary", "NAME"
    )
    params: str | None = params_option()
    set: list[tuple[str, Any]] = option(
        (), "one parameter; may be repeated", "NAME=VALUE", nargs="repeat", type=_assignment
    )

    def stored(self, kind: type["Parameters"], required: bool = True) -> "Document":
        """The preset under the file, with a checked section for `kind`; a file must have it if `required`."""
        from cellpipe.base.parameters import overlay, preset

        from_preset = preset(self.preset) if self.preset else {}
        return overlay({kind.section: {}}, from_preset, read_params(self.params, kind, required))

    def changes(self, kind: type["Parameters"]) -> dict[str, Any]:
        """The checked values of --set."""
        values = dict(self.set or ())
        kind.of(values)
        return values

    def document(self, kind: type["Parameters"], required: bool = True) -> "Document":
        """All the values that were given."""
        from cellpipe.base.parameters import overlay

        return overlay(self.stored(kind, required), {kind.section: self.changes(kind)})


def read_params(path: str | None, kind: type["Parameters"], required: bool = True) -> "Document":
    from cellpipe.base.errors import InputError
    from cellpipe.base.parameters import parse
    from cellpipe.io.source import blame

    if path is None:
        return {kind.section: {}}
    with blame(path):
        document = parse(Path(path).read_text("utf-8-sig"))
        if required and kind.section not in document:
            raise InputError(f"it has no section [{kind.section}]; give a file with parameters for this command")
        kind.of(document.get(kind.section, {}))
    return document


def settings_from(path: str | None, kind: type[Settings], **options: Any) -> Settings:
    """The parameters in a file, if one is named, under the `options` that are not None."""
    return kind.of(read_params(path, kind)[kind.section] | {k: v for k, v in options.items() if v is not None})


def print_params_option() -> Any:
    return option(False, "print the parameters that would be used for the input, if one is named, and stop")


def print_params(settings: "Parameters") -> None:
    from cellpipe.base.parameters import as_toml

    print(as_toml({settings.section: settings.values}), end="", flush=True)
