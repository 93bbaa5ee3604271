"""A tree of files, whether it is a folder or came in a tar stream."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

Members = Iterable[tuple[str, bytes]]
"""Files to write, as relative paths with their contents."""


@dataclass(frozen=True)
class Tree:
    """`names` lists files by relative path: all of a stream's, and the top level of a folder."""

    name: str
    names: list[str]
    read: Callable[[str], bytes]

    @classmethod
    def of_folder(cls, folder: Path) -> "Tree":
        return cls(str(folder), sorted(os.listdir(folder)), lambda name: (folder / name).read_bytes())

    def below(self, folder: str) -> "Tree":
        """The part of a stream that lies in `folder`."""
        prefix = f"{folder}/" if folder else ""
        names = [name.removeprefix(prefix) for name in self.names if name.startswith(prefix)]
        return Tree(self.name, names, lambda name: self.read(prefix + name))
