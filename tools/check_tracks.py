import json
import re
from dataclasses import dataclass
from typing import Any

from cellpipe.base.errors import InputError

from .command import Reads, input_option, main_for, option, output_option

_CHOICES = ("series", "channels")
_A_LINE_EACH = {"series_details": "series", "history": "history", "notes": "note", "violations": "violation"}


@dataclass(frozen=True)
class Options(Reads):
    """Say what a file holds, and list every violation of the challenge's rules in its tracks.

    Of a microscope's file it lists the series, the channels, the spacing and the interval.
    Exits with 2 if there is a violation. Notes name what only the challenge's own programs refuse.

    Examples:
      check-tracks plate.nd2
      check-tracks 01_RES
    """

    input: str = input_option("masks or images")
    output: str = output_option("the file for the report")
    json: bool = option(False, "report as one JSON object")


def run(options: Options) -> None:
    from cellpipe.api.checking import check_tracks
    from cellpipe.io.atomic import bytes_writer

    write = bytes_writer(options.output, _is_report, options.force, [options.input])
    options.progress("reading")
    facts = check_tracks(options.input, reading=options.reading)
    write((json.dumps(facts) + "\n" if options.json else _as_text(facts)).encode())
    if violations := facts.get("violations"):
        name = "standard input" if options.input == "-" else options.input
        raise InputError(f"{name}: {len(violations)} violations to mend; the first: {violations[0]}")


def _is_report(start: bytes) -> bool:
    """Whether a file begins as one of our reports does, in JSON or as text."""
    in_json = rb'\{"(holds|axes)": "\w+", "(series|shape)"'
    as_text = rb"(holds|axes) {19,20}\w+\n"
    return bool(re.match(in_json, start) or re.match(as_text, start))


def _as_text(facts: dict[str, Any]) -> str:
    rows = []
    for name, value in facts.items():
        if name in _A_LINE_EACH:
            rows += [(_A_LINE_EACH[name], line) for line in value]
        elif name in _CHOICES:
            if value != [""]:
                rows.append((name, ", ".join(f"{i} ({each})" if each else str(i) for i, each in enumerate(value))))
        elif isinstance(value, bool):
            rows.append((name, "yes" if value else "no"))
        elif value is not None:
            rows.append((name, ", ".join(map(str, value)) if isinstance(value, list) else str(value)))
    return "".join(f"{name.replace('_', ' '):24}{text if text.isprintable() else repr(text)}\n" for name, text in rows)


main = main_for(Options, run)
