"""The per-user folder for caches, so that tools need neither a home nor a writable install."""

import os
import stat
import tempfile
from contextlib import suppress
from pathlib import Path


def cache_folder() -> str:
    """A folder in $TMPDIR. It holds compiled code, so it is "" if anybody else could write to it."""
    with suppress(OSError):
        if not hasattr(os, "getuid"):  # Windows, where each user has a temporary folder of their own
            folder = Path(tempfile.gettempdir(), "cellpipe")
            folder.mkdir(stat.S_IRWXU, exist_ok=True)
            return str(folder)
        folder = Path(tempfile.gettempdir(), f"cellpipe-{os.getuid()}")
        folder.mkdir(stat.S_IRWXU, exist_ok=True)
        status = folder.lstat()
        others_may_write = status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
        if status.st_uid == os.getuid() and not others_may_write:
            return str(folder)
    return ""
