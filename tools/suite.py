"""cellpipe: lists the commands, or runs one."""

import sys
from importlib import import_module

from cellpipe.base.version import __version__

TOOLS = (
    "simulate-cells",
    "degrade",
    "segment-cells",
    "train-cells",
    "segment-classic",
    "distance-train",
    "distance-predict",
    "embedtrack-train",
    "embedtrack-predict",
    "track-graph",
    "track-viterbi",
    "track-overlap",
    "evaluate",
    "check-tracks",
    "filter-tracks",
    "measure-tracks",
    "convert-tracks",
    "report-tracks",
    "fit-costs",
    "tune-params",
    "sweep-errors",
    "ctc-package",
)


def main() -> None:
    modules = {tool: f"{__package__}.{tool.replace('-', '_')}" for tool in TOOLS}
    first = sys.argv[1] if len(sys.argv) > 1 else "--help"
    if first in modules:
        del sys.argv[0]
        import_module(modules[first]).main()
    elif first == "--version":
        print(f"cellpipe {__version__}")
    elif first in ("-h", "--help"):
        print("usage: cellpipe TOOL [INPUT] [-o OUTPUT] [options]\n")
        for tool, module in modules.items():
            print(f"  {tool:20}{import_module(module).Options.__doc__.splitlines()[0]}")
        print("\nEach is also a command of its own.\n\nExample:\n  cellpipe track-graph --help")
    else:
        print(f"cellpipe: there is no tool {first!r}; choose from {', '.join(TOOLS)}", file=sys.stderr)
        sys.exit(2)
