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


def track_with(command: str, images: str | None, seconds: float | None, masks: Sequence) -> Sequence:
    """Run `command` with paths in place of {masks}, {output} and {images}."""
    with tempfile.TemporaryDirectory(prefix="cellpipe-") as scratch:
        paths = {"masks": f"{scratch}/01_ERR_SEG", "output": f"{scratch}/01_RES", "images": images or ""}
        write_sequence(masks, paths["masks"])
        line = re.sub(r"""(["']?)\{(masks|output|images)\}\1""", lambda place: shlex.quote(paths[place[2]]), command)
        limit = ["timeout", "-k", "5", str(seconds)] if seconds else []
        with Path(scratch, "log").open("w+", errors="replace") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            status = subprocess.call([*limit, "bash", "-o", "pipefail", "-c", line], **streams)  # type: ignore[arg-type]
            log.seek(0)
            last = log.read().strip().rpartition("\n")[2][:200]
        if status:
            raise InputError(
                f"no result in {seconds:g} s" if limit and status == 124 else f"exit status {status}: {last}"
            )
        result = read_sequence(paths["output"])
    if result.lineage is None:
        raise InputError("it wrote no res_track.txt")
    masks.grid.must_equal("its input", result.grid, "its result")
    return result
