"""The per-user folder for caches, so that tools need neither a home nor a writable install."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path


def cache_folder() -> str:
    """A folder in $TMPDIR. It holds compiled code, so it is "" if anybody else could write to it."""
    with suppress(OSError):
        folder = Path(tempfile.gettempdir(), f"cellpipe-{os.getuid()}")
        folder.mkdir(0o700, exist_ok=True)
        if (status := folder.lstat()).st_uid == os.getuid() and not status.st_mode & 0o022:
            return str(folder)
    return ""
