"""Ordered parallel work, on local cores or on a Dask cluster."""

import math
import os
import pickle
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

from cellpipe.base.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")


def allotted_cores() -> int:
    """The cores this job may use: the least of its affinity mask, its scheduler's grant and its cgroup's quota."""
    counts = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    grants = [os.environ.get(name, "") for name in ("SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE", "NCPUS", "NSLOTS")]
    counts += [int(grant) for grant in grants if grant.isdecimal()]
    if os.access(limit := Path("/sys/fs/cgroup/cpu.max"), os.R_OK):
        quota, period = limit.read_text().split()
        counts += [] if quota == "max" else [math.ceil(int(quota) / int(period))]
    return max(1, min(counts))


@dataclass(frozen=True)
class Cluster:
    """Other processes: how to hand them a task, and how many there are now. `threads` do the work that stays here."""

    send: Callable[[Callable[[bytes], Any], bytes], Any]
    size: Callable[[], int]
    threads: int

    def submit(self, work: Callable[[Item], Result], item: Item) -> Future[Result]:
        # As bytes, or Dask would read the tuples in an item as tasks of its own.
        return self.send(_call, pickle.dumps((work, item)))


def _call(task: bytes) -> Any:
    work, item = pickle.loads(task)
    return work(item)


Workers = int | Cluster


def _follow_parent() -> None:
    """End this process when its parent does, after a moment to clean up."""
    from multiprocessing import parent_process

    def wait() -> None:
        if parent := parent_process():
            parent.join()
            os.kill(os.getpid(), signal.SIGTERM)
            time.sleep(1)
            os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


@contextmanager
def connected(scheduler: str | None, threads: int, processes: bool = False) -> Iterator[Workers]:
    """The workers of the Dask `scheduler`, an address or a scheduler file; or else the local `threads`.

    Work that is mostly Python asks for local `processes` in their place.
    """
    if scheduler is None and processes and threads > 1:
        from concurrent.futures import ProcessPoolExecutor
        from multiprocessing import get_context

        pool = ProcessPoolExecutor(threads, get_context("fork"), _follow_parent)
        yield Cluster(pool.submit, lambda: threads, threads)
        pool.shutdown()
        return
    if scheduler is None:
        yield threads
        return
    if find_spec("distributed") is None:
        raise InputError('--scheduler needs Dask; install it with: pip install "dask[distributed]"')
    import dask
    from distributed import Client

    if ":" not in scheduler and not Path(scheduler).is_file():
        raise InputError(f"--scheduler {scheduler}: is neither HOST:PORT nor a scheduler file; check it")
    try:
        client = Client(
            **{"scheduler_file" if Path(scheduler).is_file() else "address": scheduler}, set_as_default=False
        )
    except (OSError, ValueError) as error:
        raise InputError(f"--scheduler {scheduler}: no Dask scheduler answers ({error}); check that it runs") from None
    with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
        yield Cluster(partial(client.submit, pure=False), lambda: sum(client.nthreads().values()), threads)


def local_threads(workers: Workers) -> int:
    return workers.threads if isinstance(workers, Cluster) else workers


def ordered_map(work: Callable[[Item], Result], items: Iterable[Item], workers: Workers) -> Iterator[Result]:
    """Like `map`, on threads or on a cluster, and only a few items ahead of the caller.

    The calling thread only waits, even with one worker, so that a signal reaches it during compiled code.
    On a cluster, Dask gives the work of a worker that dies to another.
    """
    pool = ThreadPoolExecutor(width := local_threads(workers))
    pending: deque[Future[Result]] = deque()
    try:
        for number, item in enumerate(items):
            if isinstance(workers, Cluster) and number % width == 0:
                width = max(2, workers.size())
            pending.append((workers if isinstance(workers, Cluster) else pool).submit(work, item))
            while len(pending) > 2 * width:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
