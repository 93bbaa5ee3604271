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
    from cellpipe.io.atomic import bytes_writer
    from cellpipe.io.survey import describe_images, open_if_masks
    from cellpipe.measure.describe import challenge_notes, describe

    write = bytes_writer(options.output, _is_report, options.force, [options.input])
    options.progress("reading")
    source = open_if_masks(options.input, options.reading)
    violations = []
    if source is None:
        facts = {"holds": "images", **describe_images(options.input, options.reading)}
    else:
        masks = source.masks(options.cores)
        violations = list(source.violations(masks))
        facts = {"holds": "points" if masks.is_points else "masks"}
        facts |= {"series": list(source.series), "channels": list(source.channels)}
        facts |= describe(masks if violations else source.tracked(masks))
        facts |= {"history": list(masks.history), "notes": challenge_notes(masks), "violations": violations}
        facts["valid"] = not violations
    write((json.dumps(facts) + "\n" if options.json else _as_text(facts)).encode())
    if source and violations:
        raise InputError(f"{source.name}: {len(violations)} violations to mend; the first: {violations[0]}")


def _is_report(start: bytes) -> bool:
    return (
        re.match(rb'\{"(holds|axes)": "[A-Za-z]+", "(series|shape|this_series)"|(holds|axes) {19,20}\w+\n', start)
        is not None
    )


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
