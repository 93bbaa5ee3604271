"""Keeping a person's corrections from being undone."""

from cellpipe.base.errors import InputError
from cellpipe.model import Sequence


def has_corrections(sequence: Sequence) -> bool:
    """Whether a person has corrected a sequence. A table keeps only the marks on its links."""
    return bool(sequence.corrections) or (sequence.lineage is not None and bool(sequence.lineage.corrected.any()))


def refuse_reviewed(sequence: Sequence, command: str) -> None:
    """Refuse a corrected sequence on behalf of a tracker that cannot obey corrections."""
    if has_corrections(sequence):
        raise InputError(
            f"the input has a person's corrections, which {command} would undo; "
            "use track-graph, or give the masks from before the corrections"
        )
