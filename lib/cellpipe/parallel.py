"""Ordered parallel work, on local cores or on a Dask cluster."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

from cellpipe import InputError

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
    """A Dask client, and the `threads` for the work that stays on this machine."""

    client: Any
    threads: int

    def submit(self, work: Callable[[Item], Result], item: Item) -> Future[Result]:
        import cloudpickle

        # As bytes, or Dask would read the tuples in an item as tasks of its own.
        return self.client.submit(_call, cloudpickle.dumps((work, item)), pure=False)


def _call(task: bytes) -> Any:
    import pickle

    work, item = pickle.loads(task)
    return work(item)


Workers = int | Cluster


@contextmanager
def connected(scheduler: str | None, threads: int) -> Iterator[Workers]:
    """The workers of the Dask `scheduler`, an address or a scheduler file; or else the local `threads`."""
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
        yield Cluster(client, threads)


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
                width = max(2, sum(workers.client.nthreads().values()))
            pending.append((workers if isinstance(workers, Cluster) else pool).submit(work, item))
            while len(pending) > 2 * width:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
