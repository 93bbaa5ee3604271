"""Bytes in a nameless file in $TMPDIR, which cannot be left behind."""

import os
import tempfile
import weakref

from cellpipe.base.errors import InputError


class ScratchFile:
    """Written at its end by one thread, and read anywhere by any threads and forked processes."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self.size = 0

    def append(self, data: bytes | memoryview) -> None:
        rest = memoryview(data)
        try:
            while len(rest):
                written = self._file.write(rest)
                self.size += written
                rest = rest[written:]
        except OSError as error:
            place = f"the scratch folder {tempfile.gettempdir()}"
            raise InputError(f"{place}: {error.strerror}; set $TMPDIR to a folder with more room") from None

    def read_into(self, buffer: bytearray | memoryview, offset: int) -> None:
        """Fill `buffer` with the bytes from `offset` on."""
        rest = memoryview(buffer)
        while len(rest):
            count = os.preadv(self._file.fileno(), [rest], offset)
            if count == 0:
                raise EOFError("a scratch file is shorter than what was written to it")
            offset += count
            rest = rest[count:]
