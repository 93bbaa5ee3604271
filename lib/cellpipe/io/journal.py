"""Finished work, one JSON line each, so that a long job can go on after an interruption."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from cellpipe.base.errors import InputError

FORMAT_VERSION = 1


class Journal:
    """The file "journal.jsonl" in a folder that is new, empty, or has one. A `fresh` one ignores earlier entries."""

    def __init__(self, folder: Path, fresh: bool = False) -> None:
        self.path = folder / "journal.jsonl"
        self.entries: dict[str, Any] = {}
        if folder.exists() and not self.path.is_file() and (folder.is_file() or any(folder.iterdir())):
            raise InputError(f"{folder}: exists, and holds what this command does not write; choose another output")
        folder.mkdir(parents=True, exist_ok=True)
        self.path.touch()
        for line in [] if fresh else self.path.read_bytes().splitlines():
            with suppress(json.JSONDecodeError):  # a line that was cut short
                entry = json.loads(line)
                if entry["format_version"] > FORMAT_VERSION:
                    raise InputError(f"{self.path}: has a format version past {FORMAT_VERSION}; upgrade cellpipe")
                self.entries[entry["key"]] = entry["value"]

    def add(self, key: str, value: Any) -> None:
        self.entries[key] = value
        with self.path.open("a") as file:
            file.write("\n" + json.dumps({"format_version": FORMAT_VERSION, "key": key, "value": value}))
