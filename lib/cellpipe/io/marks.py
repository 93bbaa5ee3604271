"""A person's corrections, and the links that they fixed, in formats that have no columns: stacks and CTC folders."""

import json
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from cellpipe.io import provenance
from cellpipe.io.faults import blame
from cellpipe.io.tree import Tree
from cellpipe.model import Sequence
from cellpipe.model.lineage import CORRECTED

FOLDER_FILE = "res_corrections.json"


def record(sequence: Sequence) -> provenance.Record:
    """What a stack's record needs beside `provenance.record`: each corrected link, as its later [label, frame]."""
    if sequence.lineage is None or CORRECTED not in sequence.lineage.columns:
        return {}
    later = np.flatnonzero(sequence.lineage.corrected)
    return {"corrected_links": np.stack([sequence.labels[later], sequence.numbers[later]], axis=1).tolist()}


def of_record(record: provenance.Record) -> Callable[[Sequence], Sequence]:
    """The function that gives a tracked sequence what its record holds."""
    corrections = provenance.recorded_corrections(record)

    def finish(sequence: Sequence) -> Sequence:
        numbers = sequence.grid.numbers
        sequence = replace(sequence, corrections=tuple(each for each in corrections if each.lies_in(numbers)))
        if sequence.lineage is None or "corrected_links" not in record:
            return sequence
        label, number = (
            np.array([each for each in record["corrected_links"] if each[1] in numbers], int).reshape(-1, 2).T
        )
        later = sequence.labelled((number - numbers.start) // numbers.step, label)
        corrected = np.isin(np.arange(len(sequence.objects)), later) & (sequence.lineage.parent >= 0)
        return replace(sequence, lineage=replace(sequence.lineage, columns={CORRECTED: corrected}))

    return finish


def folder_members(sequence: Sequence) -> Iterator[tuple[str, bytes]]:
    """The further file of a CTC folder, which only a corrected result has."""
    if sequence.corrections or (sequence.lineage is not None and sequence.lineage.corrected.any()):
        whole = provenance.record(sequence)
        document = {key: whole[key] for key in ("format_version", "corrections")} | record(sequence)
        yield FOLDER_FILE, json.dumps(document).encode()


def of_folder(tree: Tree) -> Callable[[Sequence], Sequence] | None:
    """As `of_record`, for a CTC folder."""
    if FOLDER_FILE not in tree.names:
        return None
    with blame(f"{tree.name}/{FOLDER_FILE}"):
        document = json.loads(tree.read(FOLDER_FILE))
        provenance.check_version(document)
        return of_record(document)
