"""What the commands that take presets and parameter files have in common."""

import argparse
import tomllib
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from .command import Common, option

if TYPE_CHECKING:
    from cellpipe.base.parameters import Document, Parameters


def params_option() -> Any:
    return option(None, "a TOML file of parameters, as tune-params writes it", "FILE")


def _assignment(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} must be NAME=VALUE, as in min_area=50")
    return name.strip(), _value(value.strip())


def _value(text: str) -> Any:
    """A value as in a parameter file; but a word needs no quotes, and a fraction no 0 before its point."""
    with suppress(tomllib.TOMLDecodeError):
        return tomllib.loads(f"value = {text}")["value"]
    with suppress(ValueError):
        return float(text)
    return text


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
        from cellpipe.io.parameters import stored_parameters

        return stored_parameters(kind, self.preset, self.params, required)

    def changes(self, kind: type["Parameters"]) -> dict[str, Any]:
        """The checked values of --set."""
        values = dict(self.set or ())
        kind.of(values)
        return values


def settings_from[Settings: "Parameters"](path: str | None, kind: type[Settings], **options: Any) -> Settings:
    """The parameters in a file, if one is named, under the `options` that are not None."""
    from cellpipe.io.parameters import stored_parameters

    given = {name: value for name, value in options.items() if value is not None}
    return kind.of(stored_parameters(kind, None, path)[kind.section] | given)


def print_params_option() -> Any:
    return option(False, "print the parameters that would be used for the input, if one is named, and stop")


def print_params(settings: "Parameters") -> None:
    from cellpipe.base.parameters import as_toml

    print(as_toml({settings.section: settings.values}), end="", flush=True)
