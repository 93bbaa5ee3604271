import json
from dataclasses import dataclass

from cellpipe.base.errors import InputError

from .command import Reads, input_option, main_for, option, output_option


@dataclass(frozen=True)
class Options(Reads):
    """Say what a sequence is, and list every violation of the challenge's rules.

    Exits with 2 if there is a violation. Notes name what only the challenge's own programs refuse.

    Example:
      check-tracks 01_RES
    """

    input: str = input_option("masks")
    output: str = output_option("the file for the report")
    json: bool = option(False, "report as one JSON object")


def run(options: Options) -> None:
    from cellpipe.io import open_source
    from cellpipe.io.atomic import text_writer
    from cellpipe.measure.describe import challenge_notes, describe

    write = text_writer(options.output, options.force, [options.input])
    source = open_source(options.input, options.reading)
    masks = source.masks(options.cores)
    violations = list(source.violations(masks))
    facts = describe(masks if violations else source.tracked(masks))
    lists = {"history": list(masks.history), "notes": challenge_notes(masks), "violations": violations}
    if options.json:
        write(json.dumps(facts | lists | {"valid": not violations}) + "\n")
    else:
        rows = [(name, value) for name, value in facts.items() if value is not None]
        rows += [(name.removesuffix("s"), line) for name, lines in lists.items() for line in lines]
        rows.append(("valid", "no" if violations else "yes"))
        shown = ((name, ", ".join(map(str, value)) if isinstance(value, list) else str(value)) for name, value in rows)
        lines = (f"{name.replace('_', ' '):24}{text if text.isprintable() else repr(text)}\n" for name, text in shown)
        write("".join(lines))
    if violations:
        raise InputError(f"{source.name}: {len(violations)} violations to mend; the first: {violations[0]}")


main = main_for(Options, run)
