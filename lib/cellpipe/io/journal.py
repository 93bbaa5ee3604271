"""Finished work, one JSON line each, so that a long job can go on after an interruption."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cellpipe.base.errors import InputError
from cellpipe.io.atomic import starts

FORMAT_VERSION = 1
LINE_START = b'\n{"format_version": '


class Journal:
    """The file "journal.jsonl" in a folder that is new, empty, or has one. A `fresh` one ignores earlier entries."""

    def __init__(self, folder: Path, fresh: bool = False) -> None:
        self.path = folder / "journal.jsonl"
        self.entries: dict[str, Any] = {}
        occupied = folder.is_file() or (folder.is_dir() and any(folder.iterdir()))
        if occupied and not starts(self.path, lambda head: LINE_START.startswith(head[: len(LINE_START)])):
            raise InputError(f"{folder}: exists, and holds what this command does not write; choose another output")
        folder.mkdir(parents=True, exist_ok=True)
        self.path.touch()
        if not fresh:
            self.entries = dict(self._stored())

    def _stored(self) -> Iterator[tuple[str, Any]]:
        for line in self.path.read_bytes().splitlines():
            try:
                entry = json.loads(line)
            except ValueError:  # a line that was cut short
                continue
            if entry["format_version"] > FORMAT_VERSION:
                raise InputError(f"{self.path}: has a format version past {FORMAT_VERSION}; upgrade cellpipe")
            yield entry["key"], entry["value"]

    def add(self, key: str, value: Any) -> None:
        """Record a finished piece of work. Its line is begun anew, since the last one may have been cut short."""
        self.entries[key] = value
        with self.path.open("a") as file:
            file.write("\n" + json.dumps({"format_version": FORMAT_VERSION, "key": key, "value": value}))
