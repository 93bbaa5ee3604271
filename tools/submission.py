"""The files of a challenge submission's SW folder."""

import csv
import shlex
from collections.abc import Iterable
from importlib.resources import files

CONFIGURATIONS = ("GT", "ST", "GT+ST", "allGT", "allST", "allGT+allST")
SEQUENCES = ("01", "02")


def shared_files() -> dict[str, str]:
    """The driver and its table."""
    return {name: files(__package__).joinpath(name).read_text() for name in ("run.sh", "datasets.tsv")}


def data_sets() -> dict[str, dict[str, str]]:
    return {row["dataset"]: row for row in csv.DictReader(shared_files()["datasets.tsv"].splitlines(), delimiter="\t")}


def _script(arguments: str) -> str:
    return f'#!/bin/sh\nexec bash "$(dirname -- "$0")/run.sh" {arguments}\n'


def entry_script(benchmark: str, data_set: str, number: str, configuration: str = "") -> str:
    return _script(shlex.join(filter(None, [benchmark, data_set, number, configuration])))


def stem(data_set: str, configuration: str) -> str:
    """What the driver calls the model of a data set under a configuration."""
    return configuration if configuration.startswith("all") else "-".join(filter(None, [data_set, configuration]))


def outline_kinds(configuration: str) -> list[str]:
    return (configuration or "GT+ST").replace("all", "").split("+")


def model_name(method: str, data_set: str, configuration: str) -> str:
    return stem(data_set, configuration) + (".toml" if method == "classic" else f".{method}.pt")


def training_script(method: str, data_set: str, configuration: str, truths: Iterable[str], steps: int | None) -> str:
    """`truths` are the folders DATASET/NN_GT and NN_ST to learn from, below $TRAINING or else beside SW."""
    general = configuration.startswith("all")
    options = ["-o", model_name(method, data_set, configuration), "--force"]
    options += [] if general else ["--spacing", data_sets()[data_set]["spacing"]]
    if method == "classic":
        options += ["--preset", "primary" if general else data_set, *["--sweeps", str(steps)] * bool(steps)]
    else:
        truths = dict.fromkeys(truth[: -len("_GT")] for truth in truths)
        options += ["--outlines", "+".join(outline_kinds(configuration)), "--resume"]
        options += ["--steps", str(steps)] * bool(steps)
    inputs = " ".join('"${TRAINING:-..}"/' + shlex.quote(truth) for truth in truths)
    return _script(f"tool {'tune-params' if method == 'classic' else f'{method}-train'} {inputs} {shlex.join(options)}")
