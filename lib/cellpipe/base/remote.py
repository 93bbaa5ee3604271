"""Tasks on the workers of a Dask scheduler. Only the workers need cellpipe; the scheduler passes on bytes."""

import pickle
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from cellpipe.base.errors import InputError
from cellpipe.base.version import __version__

LOOK_EVERY = 2.0  # seconds between looks at whether a task still has a worker to go to
REMIND_EVERY = 300.0  # seconds between messages while there is none
LONGEST_WAIT = 3600.0  # seconds without any worker; workers that are batch jobs may queue for long


@dataclass(frozen=True)
class Scheduler:
    """A connection to a Dask scheduler. `say` is told when work has to wait."""

    client: Any
    name: str
    say: Callable[[str], None]

    def threads(self) -> int:
        """Of all its workers, now."""
        with self.reached():
            return sum(self.client.nthreads().values())

    def submit(self, work: Callable[[Any], Any], item: Any) -> "Task":
        # As bytes, or Dask would read the tuples in an item as tasks of its own.
        call = _Call(pickle.dumps((work, item)))
        with self.reached():
            return Task(self, self.client.submit(pickle.loads, pickle.dumps(call), pure=False))

    @contextmanager
    def reached(self) -> Iterator[None]:
        """Name the cause if a call fails because the connection is lost."""
        from distributed.comm import CommClosedError

        try:
            yield
        except Exception as error:
            if self.client.status == "running" and not isinstance(error, CancelledError | CommClosedError):
                raise
            raise InputError(f"--scheduler {self.name}: the scheduler is gone; start it again") from None


@dataclass(frozen=True)
class _Call:
    """Runs a task when it is unpickled, so that the task that Dask sees names nothing but `pickle.loads`."""

    task: bytes

    def __reduce__(self) -> tuple[Any, ...]:
        return _run, (self.task, __version__)


def _run(task: bytes, release: str) -> Any:
    if release != __version__:
        raise InputError(f"a Dask worker has cellpipe {__version__}, not {release}; install the same release there")
    work, item = pickle.loads(task)
    return work(item)


@dataclass(frozen=True)
class Task:
    """Work that was handed to a scheduler."""

    scheduler: Scheduler
    future: Any

    def result(self) -> Any:
        """Wait for the work's value. A fault of the cluster is an `InputError`."""
        from distributed import KilledWorker

        option = f"--scheduler {self.scheduler.name}"
        try:
            with self.scheduler.reached():
                self._wait()
                return self.future.result()
        except ModuleNotFoundError as error:
            remedy = f"start the workers from an installation of cellpipe {__version__} like this one"
            raise InputError(f"{option}: a worker lacks what the task needs ({error}); {remedy}") from None
        except KilledWorker:
            raise InputError(f"{option}: a task killed each worker that ran it; give the workers more memory") from None

    def _wait(self) -> None:
        option = f"--scheduler {self.scheduler.name}"
        last_worker_seen = time.monotonic()
        next_reminder = 0.0
        while not self.future.done():
            with suppress(TimeoutError):
                self.future.exception(timeout=LOOK_EVERY)
            if self.future.done() or self.scheduler.threads():
                last_worker_seen = time.monotonic()
                next_reminder = 0.0
                continue
            waited = time.monotonic() - last_worker_seen
            if waited >= LONGEST_WAIT:
                raise InputError(f"{option}: no worker came in {waited / 60:.0f} min; start some with dask worker")
            if waited >= next_reminder:
                self.scheduler.say(f"{option}: it has no workers; waiting up to {LONGEST_WAIT / 60:.0f} min for one")
                next_reminder += REMIND_EVERY


@contextmanager
def scheduler_at(name: str, say: Callable[[str], None]) -> Iterator[Scheduler]:
    """Connect to the scheduler with this address or scheduler file."""
    if find_spec("distributed") is None:
        raise InputError('--scheduler needs Dask; install it with: pip install "dask[distributed]"')
    import dask
    from distributed import Client

    is_file = Path(name).is_file()
    if ":" not in name and not is_file:
        raise InputError(f"--scheduler {name}: is neither HOST:PORT nor a scheduler file; check it")
    place = {"scheduler_file": name} if is_file else {"address": name}
    try:
        client = Client(**place, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"--scheduler {name}: no Dask scheduler answers ({error}); check that it runs") from None
    with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
        yield Scheduler(client, name, say)
