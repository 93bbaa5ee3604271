"""How every command starts, reports its progress and ends."""

import errno
import os
import signal
import sys
import tempfile
import time
from dataclasses import dataclass

import pytest
from cellpipe_tools import console
from cellpipe_tools.command import Common, main_for


@dataclass(frozen=True)
class Options(Common):
    """A job."""


@pytest.fixture
def start(monkeypatch):
    """Runs a job as a command within this process."""
    monkeypatch.setattr(signal, "signal", lambda number, handler: None)
    monkeypatch.setattr(os, "environ", dict(os.environ))
    monkeypatch.setattr(os, "_exit", sys.exit)

    def start(job, *arguments):
        monkeypatch.setattr(sys, "argv", ["job", *arguments])
        main_for(Options, job)()

    return start


def test_a_log_gets_progress_during_one_long_stage(start, monkeypatch, capfd):
    monkeypatch.setattr(console, "LOG_EVERY", 0.01)
    log = []

    def job(options):
        options.progress("linking")
        for _ in range(5 if options.quiet else 1000):
            time.sleep(0.01)
            log.extend(capfd.readouterr().err.splitlines())
            if sum(line.startswith("job: linking... (0 min") for line in log) >= 2:
                return "done"

    start(job, "--quiet")
    assert log == []
    start(job)
    assert "job: done" in capfd.readouterr().err


def test_a_short_job_writes_only_its_summary(start, capfd):
    start(lambda options: options.progress("linking") or "done")
    assert capfd.readouterr().err == "job: done\n"


def test_a_system_without_sighup_and_sigpipe(start, monkeypatch):
    monkeypatch.delattr(signal, "SIGHUP")
    monkeypatch.delattr(signal, "SIGPIPE")

    def job(options):
        raise BrokenPipeError

    with pytest.raises(SystemExit, match="141"):
        start(job)


def test_a_full_scratch_folder_is_named(start, capfd):
    def job(options):
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(SystemExit, match="2"):
        start(job)
    message = capfd.readouterr().err
    assert "$TMPDIR" in message and tempfile.gettempdir() in message
