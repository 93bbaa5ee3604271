"""Print reference.md from the commands' options and the methods' parameters."""

import inspect
import json
from dataclasses import fields
from importlib import import_module
from typing import Literal, get_args, get_origin

from cellpipe_tools.command import Reads
from cellpipe_tools.suite import TOOLS

from cellpipe.link.trackers import METHODS, method
from cellpipe.segment.classic import Segmenting


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines) + "\n"


def option_row(field):
    names = field.metadata.get("args", [f"--{field.name.replace('_', '-')}"])
    value = "|".join(get_args(field.type)) if get_origin(field.type) is Literal else field.metadata["metavar"]
    usage = " ".join(filter(None, [", ".join(names) * names[0].startswith("-"), value]))
    return f"`{usage}`", field.metadata["help"].replace("*", "\\*")


def parameter_row(field):
    choices = f" ({', '.join(kind)})" if isinstance(kind := field.metadata["kind"], tuple) else ""
    return f"`{field.name}`", json.dumps(field.default).replace("null", ""), field.metadata["text"] + choices


def sections():
    shared = {field.name: field for field in fields(Reads)}
    kinds = [Segmenting, *(method(name).parameters for name in METHODS)]
    parameters = {kind.section: kind for kind in kinds}
    yield "# Command reference\n\n`make reference` writes this page from the commands' own options.\n"
    yield "## Shared options\n\nThose from `--axes` on belong to the commands that read movies.\n"
    yield table(["Option", "Meaning"], map(option_row, shared.values()))
    for tool in TOOLS:
        options = import_module(f"cellpipe_tools.{tool.replace('-', '_')}").Options
        about, _, examples = inspect.cleandoc(options.__doc__).partition("\n\nExample")
        examples = "\n".join(line.strip() for line in examples.splitlines()[1:])
        yield f"## {tool}\n\n{about}\n\n```\n{examples}\n```\n"
        yield table(["Option", "Meaning"], (option_row(field) for field in fields(options) if field.name not in shared))
        if kind := parameters.get(tool):
            yield f"Under `[{tool}]` in a `--params` file:\n"
            yield table(["Parameter", "Default", "Meaning"], map(parameter_row, fields(kind)))


if __name__ == "__main__":
    print("\n".join(sections()), end="")
