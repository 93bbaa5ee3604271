"""Where a result lies, and so the command that tracks it again with a person's corrections."""

import argparse
import os
import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from cellpipe.model import Sequence

TRACKER = "track-graph"
# Options of the run that made a result. Without them, the next run would change more than the corrections ask for.
TRACKING_SWITCHES = ("--keep-masks", "--no-untangle", "--no-fill", "--no-divisions", "--drop-debris", "--budding")
TRACKING_VALUES = ("--costs", "--params", "--delta-t", "--roi", "--solver", "--time-limit")
# Options without which the result, or the images, could not be read again.
READING_VALUES = ("--axes", "--labels", "--columns", "--spacing", "--interval", "--series", "--pattern")
IMAGE_VALUES = ("--images", "--channel", "--axes", "--series", "--pattern")
PATH_VALUES = ("--images", "--labels", "--costs", "--params")
BUILT_IN_COSTS = ("learned", "paper")
UNKNOWN_RESULT = "RESULT"


@dataclass(frozen=True)
class Origin:
    """What a page was made from.

    Attributes
    ----------
    result : the path of the result as the user gave it; None for a pipe or an array.
    arguments : the words of the command line that read it, for the options that the next command needs too.
    """

    result: str | None = None
    arguments: tuple[str, ...] = ()

    @property
    def title(self) -> str:
        """A name for the page that tells nothing about the user's folders."""
        named = self.result or _options_in(self.arguments, ["--images"]).get("--images")
        return os.path.basename(os.path.abspath(named)) if named else "cellpipe report"

    def next_command(self, sequence: Sequence) -> dict[str, Any]:
        """The command's text before and after the name of the corrections file, and where to run it.

        >>> import numpy as np
        >>> from dataclasses import replace
        >>> masks = Sequence.from_array(np.array([[[0, 1]]]))
        >>> result = replace(masks, history=("track-graph masks --keep-masks -o 'well 3.zarr'",))
        >>> command = Origin("well 3.zarr").next_command(result)
        >>> print(command["before"], "FILE", command["after"])
        track-graph 'well 3.zarr' --keep-masks --corrections FILE -o 'well 3.reviewed.zarr'
        """
        words = [TRACKER, self._from_folder(self.result) if self.result else UNKNOWN_RESULT]
        for name, value in self._options(sequence).items():
            if value is True:
                words.append(name)
                continue
            if name in PATH_VALUES and not (name == "--costs" and value in BUILT_IN_COSTS):
                value = self._from_folder(value)
            words += [f"{name}={value}"] if value.startswith("-") else [name, value]
        output = self._from_folder(_reviewed(self.result)) if self.result else "reviewed.zarr"
        stem = re.sub(r"[^A-Za-z0-9_+.-]+", "_", Path(self.title).stem).strip("._-")[:60] if self.result else ""
        return {
            "before": shlex.join([*words, "--corrections"]),
            "after": shlex.join(["-o", output]),
            "file": f"{stem}.corrections" if stem else "corrections",
            "placeholder": None if self.result else UNKNOWN_RESULT,
            "beside": self._folder is not None,
        }

    def _options(self, sequence: Sequence) -> dict[str, Any]:
        tracking = _last_tracking(sequence.history)
        options = _options_in(tracking, TRACKING_VALUES, TRACKING_SWITCHES)
        images = _options_in(tracking, IMAGE_VALUES)
        if images.get("--images", "-") != "-":
            options |= images
            shown = _options_in(self.arguments, ["--images"]).get("--images", "")
            if Path(shown).name == Path(images["--images"]).name:  # the same images, where they lie now
                options["--images"] = shown
        if not _options_in(self.arguments, ["--images"]):  # then a channel is the masks'
            options |= _options_in(self.arguments, ["--channel"])
        return options | _options_in(self.arguments, READING_VALUES)

    @property
    def _folder(self) -> Path | None:
        """The result's folder, if the command is to run there because the way to it is a full path from elsewhere."""
        if self.result is None or not os.path.isabs(self.result) or Path(self.result).is_relative_to(Path.cwd()):
            return None
        return Path(self.result).parent

    def _from_folder(self, path: str) -> str:
        """A path as seen from where the command runs, so that a shared page holds no full path."""
        if self._folder or os.path.isabs(path):
            whole = Path(os.path.abspath(path))
            path = os.path.relpath(whole.parent.resolve() / whole.name, (self._folder or Path.cwd()).resolve())
        return f"./{path}" if path.startswith("-") else path


def _reviewed(result: str) -> str:
    """The path beside a result for its next version.

    >>> _reviewed("plate/01_RES/"), _reviewed("well3.reviewed.zarr")
    ('plate/01_RES.reviewed.zarr', 'well3.reviewed2.zarr')
    """
    path = Path(result) if Path(result).name not in ("", "..") else Path(os.path.abspath(result))
    stem = re.sub(r"\.(zarr|geff|tar|tiff?|csv|xml)$", "", path.name, flags=re.IGNORECASE)
    if earlier := re.fullmatch(r"(.*\.reviewed)([0-9]*)", stem):
        return str(path.parent / f"{earlier[1]}{int(earlier[2] or 1) + 1}.zarr")
    return str(path.parent / f"{stem}.reviewed.zarr")


def _last_tracking(history: tuple[str, ...]) -> list[str]:
    """The arguments of the tracker's last run."""
    for line in reversed(history):
        if line.startswith(f"{TRACKER} "):
            try:
                return shlex.split(line)[1:]
            except ValueError:  # a history that was edited into something that no shell reads
                break
    return []


class _Picker(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(message)


def _options_in(words: Iterable[str], with_value: Iterable[str], switches: Iterable[str] = ()) -> dict[str, Any]:
    """Those of the named options that a command line gives, however it spells them. A switch's value is True."""
    picker = _Picker(add_help=False, argument_default=argparse.SUPPRESS)
    for name in with_value:
        picker.add_argument(name, dest=name)
    for name in switches:
        picker.add_argument(name, dest=name, action="store_true")
    try:
        return vars(picker.parse_known_args(list(words))[0])
    except ValueError:  # no command of ours ran with this line, so it has nothing to pass on
        return {}
