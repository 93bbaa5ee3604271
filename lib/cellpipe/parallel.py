"""Ordered parallel work on local cores."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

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


def ordered_map(work: Callable[[Item], Result], items: Iterable[Item], workers: int) -> Iterator[Result]:
    """Like `map`, on threads, and only a few items ahead of the caller.

    The calling thread only waits, even with one worker, so that a signal reaches it during compiled code.
    """
    pool = ThreadPoolExecutor(workers)
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
