"""A submission's folder: what is put into it, and what an earlier run has left there."""

import json
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from cellpipe.base.errors import InputError
from cellpipe.challenge.scripts import Entry
from cellpipe.io.atomic import Output, staged, starts

INPUT_ENDS = ("", "_ERR_SEG", "_GT")  # of the folders that entry scripts read
RECOGNISED = 16  # bytes; an earlier version of one of our files begins as the new one does
WHEEL_START = b"PK"


@dataclass(frozen=True)
class Folder:
    """The folder `root`, in which what differs is replaced only by `force`."""

    root: Path
    force: bool

    @property
    def software(self) -> Path:
        return self.root / "SW"

    def install(self, files: dict[str, bytes]) -> None:
        """Write the files into SW. None is written unless all may be."""
        outputs = {name: self._output(name, data) for name, data in files.items() if not self._holds(name, data)}
        for name, output in outputs.items():
            with staged(output) as (path,):
                path.write_bytes(files[name])
                path.chmod(0o755 if name.endswith(".sh") else 0o644)

    def _holds(self, name: str, data: bytes) -> bool:
        path = self.software / name
        return path.is_file() and path.read_bytes() == data

    def _output(self, name: str, data: bytes) -> Output:
        start = WHEEL_START if name.endswith(".whl") else data[:RECOGNISED]
        return Output(self.software / name, lambda path: starts(path, lambda head: head.startswith(start)), self.force)

    def install_image(self, image: str) -> None:
        with staged(Output(self.software / "cellpipe.sif", Path.is_file, self.force)) as (path,):
            shutil.copy(image, path)

    def changed_links(self, data: Path, entries: Iterable[Entry]) -> dict[Path, Path | None]:
        """Each link that does not lead to its input in `data`, and where it should lead; None if there is no input."""
        changed: dict[Path, Path | None] = {}
        for name in {f"{entry.data_set}/{entry.number}{end}" for entry in entries for end in INPUT_ENDS}:
            link = self.root / name
            source = (data / name).resolve() if (data / name).is_dir() else None
            if link.resolve() == source or (source is None and not link.is_symlink()):
                continue
            if link.exists() and not link.is_symlink():
                raise InputError(f"{link}: would be tracked in place of {data / name}; choose another output")
            if link.is_symlink() and not self.force:
                raise InputError(f"{link}: leads to other data, {link.readlink()}; add --force to replace the link")
            changed[link] = source
        return changed

    @staticmethod
    def relink(links: dict[Path, Path | None]) -> None:
        for link, source in links.items():
            link.unlink(missing_ok=True)
            if source is not None:
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(source)

    @property
    def _record(self) -> Path:
        return self.root / ".trained.json"  # outside SW, since it holds this machine's paths

    def trained_on(self) -> dict[str, list[str]]:
        """The truths that each model learnt from, for those that were trained here."""
        return json.loads(self._record.read_text("utf-8")) if self._record.is_file() else {}

    def record_training(self, model: str, truths: list[str]) -> None:
        Output(self._record, Path.is_file, force=True).write(json.dumps(self.trained_on() | {model: truths}).encode())
