"""Building a submission, training what it lacks, running it and checking its results."""

import os
import subprocess
import sysconfig
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import NamedTuple

from cellpipe.base.errors import InputError
from cellpipe.challenge import scripts
from cellpipe.challenge.folder import Folder
from cellpipe.challenge.program import program_files
from cellpipe.challenge.scripts import CONFIGURATIONS, SEQUENCES, Entry, data_sets, model_name
from cellpipe.io import Reading, open_images, read_sequence
from cellpipe.measure.describe import challenge_notes

NETWORKS = ("embedtrack", "distance")
TRAINED = (*NETWORKS, "classic")  # in the order in which the driver prefers their models
SEGMENTERS = {"classic": "preset", "cells": "cells"}  # by the method, the entry in datasets.tsv


class Training(NamedTuple):
    """A `script`'s name and `text`, the `model` that it makes, and the resolved paths of its `truths`."""

    script: str
    text: str
    model: str
    truths: list[str]


class Built(NamedTuple):
    """How many models were `trained`, and the `entries` that have a script."""

    trained: int
    entries: list[Entry]


@dataclass(frozen=True)
class Submission:
    """What `ctc-package` does, with its options by their names.

    Attributes
    ----------
    data : the folder that holds the data sets.
    datasets : their names; by default all that are there.
    benchmark : "tracking", or "linking", which starts from NN_ERR_SEG.
    method : "classic", "cells", "distance" or "embedtrack"; by default what datasets.tsv gives each data set.
    configurations : of the generalizability track.
    training : the folder that holds the training data sets; by default `data`.
    steps : of training, or sweeps of tuning.
    image : a SIF to put into the submission and to run it with, in place of a wheel.

    Examples
    --------
    >>> Submission(Path("test-data"), benchmark="linking").build(Path("linking"))  # doctest: +SKIP
    """

    data: Path
    datasets: tuple[str, ...] = ()
    benchmark: str = "tracking"
    method: str | None = None
    configurations: tuple[str, ...] = ()
    training: Path | None = None
    steps: int | None = None
    image: str | None = None

    def __post_init__(self) -> None:
        for given, known in ((self.datasets, data_sets()), (self.configurations, CONFIGURATIONS)):
            if unknown := [name for name in given if name not in known]:
                raise InputError(f"there is no {unknown[0]!r}; choose from {', '.join(known)}")
        if self.benchmark == "linking" and (self.configurations or self.method not in (None, "classic")):
            raise InputError("the linking benchmark gives the masks; leave out --method and --configurations")
        if self.method == "cells" and self.configurations:
            raise InputError("segment-cells learns nothing from the challenge's data; leave out --configurations")

    def build(
        self,
        output: Path,
        force: bool = False,
        no_run: bool = False,
        workers: int = 1,
        warn: Callable[[str], None] = lambda text: None,
    ) -> Built:
        """Write `output`/SW and link the inputs in; then, unless `no_run`, train, run and validate."""
        folder = Folder(output, force)
        entries = self._entries()
        trainings = self._trainings(entries)
        if not force and not no_run:
            _refuse_results(folder, entries)
        self._refuse_other_models(folder, entries)
        outdated = _outdated(trainings, folder)
        links = folder.changed_links(self.data, entries)

        folder.install(self._files(entries, trainings, folder))
        if self.image:
            folder.install_image(self.image)
        folder.relink(links)
        for model in outdated:
            model.rename(folder.root / f"{model.name}.outdated")
        if no_run:
            return Built(0, entries)

        due = [training for training in trainings if not (folder.software / training.model).exists()]
        for training in due:
            self._run(training.script, folder)
            folder.record_training(training.model, training.truths)
        for entry in entries:
            self._run(entry.script, folder)
            _validate(entry, folder, Reading(workers=workers), warn)
        return Built(len(due), entries)

    @property
    def _training_folder(self) -> Path:
        return self.training or self.data

    @property
    def _trained_method(self) -> str:
        return self.method if self.method in NETWORKS else "classic"

    def _entries(self) -> list[Entry]:
        end = "_ERR_SEG" if self.benchmark == "linking" else ""
        wanted = product(self.datasets or data_sets(), SEQUENCES)
        found = [(name, number) for name, number in wanted if (self.data / name / (number + end)).is_dir()]
        absent = [name for name in self.datasets if name not in dict(found)]
        if absent or not found:
            name = absent[0] if absent else "DATASET"
            raise InputError(f"{self.data}: has no {name}/01{end} or 02{end}; give the folder that holds the data sets")
        return [Entry(*sequence, each) for sequence, each in product(found, self.configurations or [""])]

    def _trainings(self, entries: list[Entry]) -> list[Training]:
        method = self._trained_method
        if method == "classic" and not self.configurations:
            return []
        trainings = {}
        for name, _, configuration in entries:
            truths = self._truths(name, configuration)
            script = f"train-{scripts.stem(name, configuration)}.sh"
            text = scripts.training_script(method, name, configuration, truths, self.steps)
            resolved = [str((self._training_folder / truth).resolve()) for truth in truths]
            trainings[script] = Training(script, text, model_name(method, name, configuration), resolved)
        return list(trainings.values())

    def _truths(self, data_set: str, configuration: str) -> list[str]:
        """The folders NN_GT and NN_ST that a model learns from. A general model needs some of each of its data sets."""
        root = self._training_folder
        names = scripts.general_data_sets() if scripts.is_general(configuration) else [data_set]
        folders = [f"{number}_{kind}" for number, kind in product(SEQUENCES, scripts.outline_kinds(configuration))]
        found = {
            name: [f"{name}/{each}" for each in folders if (root / name / each / "SEG").is_dir()] for name in names
        }
        if absent := [name for name in names if not found[name]]:
            purpose = configuration or "training"
            if scripts.is_general(configuration):
                purpose += f", which learns from all {len(names)} data sets of the generalizability track"
            raise InputError(f"{root}: has no outlines of {', '.join(absent)} for {purpose}; check --training")
        return [truth for truths in found.values() for truth in truths]

    def _refuse_other_models(self, folder: Folder, entries: list[Entry]) -> None:
        preferred = TRAINED if self.method == "cells" else TRAINED[: TRAINED.index(self._trained_method)]
        for entry, method in product(entries, preferred):
            other = folder.software / model_name(method, entry.data_set, entry.configuration)
            if other.exists() and self.benchmark == "tracking":
                raise InputError(
                    f"{other}: would be used in place of --method {self.method or 'classic'}; move it away"
                )

    def _files(self, entries: list[Entry], trainings: list[Training], folder: Folder) -> dict[str, bytes]:
        texts = scripts.shared_files(SEGMENTERS.get(self.method or ""))
        texts |= {entry.script: scripts.entry_script(self.benchmark, entry) for entry in entries}
        texts |= {training.script: training.text for training in trainings}
        files = {name: text.encode() for name, text in texts.items()}
        if self.image:
            return files
        needs_torch = self.method in NETWORKS or any(folder.software.glob("*.pt"))
        return files | program_files(["torch"] if needs_torch else [])

    def _run(self, script: str, folder: Folder) -> None:
        ours = {"TRAINING": str(self._training_folder.resolve()), "CELLPIPE_BIN": sysconfig.get_path("scripts")}
        if subprocess.call(["sh", script], cwd=folder.software, env=os.environ | ours, stdin=subprocess.DEVNULL):
            raise InputError(f"{folder.software / script}: failed; mend what it says above, and run again with --force")


def _refuse_results(folder: Folder, entries: list[Entry]) -> None:
    for entry in entries:
        if (folder.root / entry.result).exists():
            raise InputError(f"{folder.root / entry.result}: exists; add --force to replace it")


def _outdated(trainings: list[Training], folder: Folder) -> list[Path]:
    """The models that learnt from other truths than they would now. One that the user brought has no script."""
    recorded = folder.trained_on()
    outdated = []
    for training in trainings:
        model = folder.software / training.model
        script = folder.software / training.script
        if not model.exists():
            continue
        if training.model in recorded:
            differs = recorded[training.model] != training.truths
        else:
            differs = script.is_file() and _inputs(script.read_text("utf-8")) != _inputs(training.text)
        if differs and not folder.force:
            raise InputError(f"{model}: was trained on other data; add --force to train it again")
        if differs:
            outdated.append(model)
    return outdated


def _inputs(script: str) -> list[str]:
    return [word for word in script.split() if "TRAINING" in word]


def _validate(entry: Entry, folder: Folder, reading: Reading, warn: Callable[[str], None]) -> None:
    """Reading checks the challenge's rules for tracks."""
    result = folder.root / entry.result
    tracked = read_sequence(result, reading)
    images = open_images(folder.root / entry.data_set / entry.number, reading)
    images.grid.frames_in(tracked.grid, str(result))
    if notes := challenge_notes(tracked):
        warn(f"{result}: the challenge's programs may refuse it: {'; '.join(notes[:3])}")
