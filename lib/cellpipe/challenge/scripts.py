"""The scripts and the table in a submission's SW folder."""

import csv
import shlex
from collections.abc import Iterable
from importlib.resources import files
from typing import NamedTuple

CONFIGURATIONS = ("GT", "ST", "GT+ST", "allGT", "allST", "allGT+allST")
SEQUENCES = ("01", "02")
SCRIPT_START = '#!/bin/sh\nexec bash "$(dirname -- "$0")/run.sh" '


class Entry(NamedTuple):
    """One sequence of a data set, under one configuration of the generalizability track or under none."""

    data_set: str
    number: str
    configuration: str = ""

    @property
    def script(self) -> str:
        return _dashed(*self) + ".sh"

    @property
    def result(self) -> str:
        return _dashed(f"{self.data_set}/{self.number}_RES", self.configuration)


def _dashed(*parts: str) -> str:
    return "-".join(filter(None, parts))


def _text(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")


def data_sets() -> dict[str, dict[str, str]]:
    """The rows of datasets.tsv, by the data set's name.

    >>> data_sets()["Fluo-N2DL-HeLa"]["foi"]
    '25'
    """
    return {row["dataset"]: row for row in csv.DictReader(_text("datasets.tsv").splitlines(), delimiter="\t")}


def general_data_sets() -> list[str]:
    """The 13 that a model of the configurations "all..." must learn from."""
    return [name for name, row in data_sets().items() if row["general"] == "yes"]


def shared_files(segmenter: str | None = None) -> dict[str, str]:
    """The driver and its table. A `segmenter` replaces that of every row."""
    rows = [row | {"segmenter": segmenter or row["segmenter"]} for row in data_sets().values()]
    lines = ["\t".join(rows[0]), *("\t".join(row.values()) for row in rows)]
    return {"run.sh": _text("run.sh"), "datasets.tsv": "\n".join(lines) + "\n"}


def entry_script(benchmark: str, entry: Entry) -> str:
    return SCRIPT_START + shlex.join(filter(None, [benchmark, *entry])) + "\n"


def is_general(configuration: str) -> bool:
    """Whether one model serves all data sets."""
    return configuration.startswith("all")


def stem(data_set: str, configuration: str) -> str:
    """What the driver calls the model of a data set under a configuration."""
    return configuration if is_general(configuration) else _dashed(data_set, configuration)


def outline_kinds(configuration: str) -> list[str]:
    """Which of GT and ST a model learns from."""
    return (configuration or "GT+ST").replace("all", "").split("+")


def model_name(method: str, data_set: str, configuration: str) -> str:
    return stem(data_set, configuration) + (".toml" if method == "classic" else f".{method}.pt")


def training_script(method: str, data_set: str, configuration: str, truths: Iterable[str], steps: int | None) -> str:
    """`truths` are the folders DATASET/NN_GT and NN_ST to learn from, below $TRAINING or else beside SW."""
    options = ["-o", model_name(method, data_set, configuration), "--force"]
    spacing = data_sets()[data_set]["spacing"]
    if not is_general(configuration) and spacing != "unknown":
        options += ["--spacing", spacing]
    if method == "classic":
        command = "tune-params"
        options += ["--preset", "primary" if is_general(configuration) else data_set]
    else:
        command = f"{method}-train"
        truths = dict.fromkeys(truth.rpartition("_")[0] for truth in truths)
        options += ["--outlines", "+".join(outline_kinds(configuration)), "--resume"]
    if steps:
        options += ["--sweeps" if method == "classic" else "--steps", str(steps)]
    inputs = " ".join('"${TRAINING:-..}"/' + shlex.quote(truth) for truth in truths)
    return f"{SCRIPT_START}tool {command} {inputs} {shlex.join(options)}\n"
