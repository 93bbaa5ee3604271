"""Another program as a tracker: a shell command that reads and writes CTC folders."""

import re
import shlex
import subprocess
import tempfile
from pathlib import Path

from cellpipe.base.errors import InputError
from cellpipe.io.readers import read_sequence
from cellpipe.io.writers import write_sequence
from cellpipe.model import Sequence

GRACE = "5"  # seconds from asking a command that is out of time to stop, to killing it
TIMED_OUT = 124  # the exit status of `timeout`
MESSAGE_LENGTH = 200  # characters of a failed command's last line
_TOKEN = re.compile(r"""\{(masks|output|images)\}|\\.|['"]""")


def track_with(command: str, images: str | None, seconds: float | None, masks: Sequence) -> Sequence:
    """Run `command` for at most `seconds`, with paths in place of {masks}, {output} and {images}."""
    with tempfile.TemporaryDirectory(prefix="cellpipe-") as scratch:
        paths = {"masks": f"{scratch}/01_ERR_SEG", "output": f"{scratch}/01_RES", "images": images or ""}
        write_sequence(masks, paths["masks"])
        _run(with_paths(command, paths), seconds, Path(scratch, "log"))
        result = read_sequence(paths["output"])
    if result.lineage is None:
        raise InputError("it wrote no res_track.txt")
    masks.grid.must_equal("its input", result.grid, "its result")
    return result


def with_paths(command: str, paths: dict[str, str]) -> str:
    """A shell command with each {name} replaced by its path, which stays as it is within any quotes or none.

    >>> shlex.split(with_paths('ls {images} "{images}/t000.tif"', {"images": "my $data"}))
    ['ls', 'my $data', 'my $data/t000.tif']
    """
    open_quote = ""

    def replaced(token: re.Match[str]) -> str:
        nonlocal open_quote
        if token[1]:
            # The shell joins adjacent strings, so any open quote is closed before the path and reopened after it.
            return open_quote + shlex.quote(paths[token[1]]) + open_quote
        if token[0] == open_quote:
            open_quote = ""
        elif not open_quote and token[0] in ("'", '"'):
            open_quote = token[0]
        return token[0]

    return _TOKEN.sub(replaced, command)


def _run(line: str, seconds: float | None, log_path: Path) -> None:
    command = ["bash", "-o", "pipefail", "-c", line]
    if seconds:
        command = ["timeout", "-k", GRACE, str(seconds), *command]
    with log_path.open("w+", errors="replace") as log:
        status = subprocess.call(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        log.seek(0)
        last_line = log.read().strip().rpartition("\n")[2]
    if seconds and status == TIMED_OUT:
        raise InputError(f"no result in {seconds:g} s")
    if status:
        raise InputError(f"exit status {status}: {last_line[:MESSAGE_LENGTH]}")
