"""Reading a parameter file."""

import os
from pathlib import Path

from cellpipe.base.errors import InputError
from cellpipe.base.parameters import Document, Parameters, overlay, parse, preset
from cellpipe.io.faults import blame


def stored_parameters(
    kind: type[Parameters], preset_name: str | None, path: str | os.PathLike | None, required: bool = True
) -> Document:
    """A preset's values under a file's, with a checked section for `kind`, which the file must have if `required`."""
    documents: list[Document] = [{kind.section: {}}, preset(preset_name) if preset_name else {}]
    if path is not None:
        with blame(os.fspath(path)):
            document = parse(Path(path).read_text("utf-8-sig"))
            if required and kind.section not in document:
                raise InputError(f"it has no section [{kind.section}]; give a file with parameters for this command")
            kind.of(document.get(kind.section, {}))
        documents.append(document)
    return overlay(*documents)
