"""Ordered parallel work, on local cores or on a Dask cluster."""

import os
import signal
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Protocol

from cellpipe.base.cores import allotted_cores

__all__ = ["Cluster", "Workers", "allotted_cores", "connected", "local_threads", "ordered_map"]


TASKS_AHEAD = 2  # for each worker, so that none idles while the caller takes a result
TIME_TO_CLEAN_UP = 1.0  # seconds that a process gets after its parent has died


class Pending(Protocol):
    """Work that has been handed over."""

    def result(self) -> Any: ...


@dataclass(frozen=True)
class Cluster:
    """Other processes.

    Attributes
    ----------
    submit
        ``submit(work, item)`` hands one of them a task. Both must pickle.
    size
        Tells how many there are now.
    threads
        For the work that stays in this process.
    """

    submit: Callable[[Callable[[Any], Any], Any], Pending]
    size: Callable[[], int]
    threads: int


Workers = int | Cluster
"""A number of local threads, or other processes."""


@contextmanager
def connected(
    scheduler: str | None, threads: int, processes: bool = False, say: Callable[[str], None] = warnings.warn
) -> Iterator[Workers]:
    """The workers for `ordered_map`.

    Parameters
    ----------
    scheduler
        A Dask scheduler's address or file, or None to work on this machine.
    threads
        The local cores to use.
    processes
        Whether to use local processes in place of threads, as work that is mostly Python should. Systems that cannot
        fork use threads all the same.
    say
        Is told when the work has to wait for workers.
    """
    if scheduler is not None:
        from cellpipe.base.remote import scheduler_at

        with scheduler_at(scheduler, say) as remote:
            yield Cluster(remote.submit, remote.threads, threads)
    elif processes and threads > 1 and hasattr(os, "fork"):
        from concurrent.futures import ProcessPoolExecutor
        from multiprocessing import get_context

        pool = ProcessPoolExecutor(threads, get_context("fork"), _follow_parent)
        try:
            yield Cluster(pool.submit, lambda: threads, threads)
        except BaseException:
            pool.shutdown(wait=False, cancel_futures=True)
            raise
        pool.shutdown()
    else:
        yield threads


def _follow_parent() -> None:
    """End this process when its parent does."""
    from multiprocessing import parent_process

    def wait() -> None:
        if parent := parent_process():
            parent.join()
            os.kill(os.getpid(), signal.SIGTERM)
            time.sleep(TIME_TO_CLEAN_UP)
            os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


def local_threads(workers: Workers) -> int:
    """The threads for work that cannot leave this process."""
    return workers.threads if isinstance(workers, Cluster) else workers


def ordered_map[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], workers: Workers
) -> Iterator[Result]:
    """Like `map`, on threads or on a cluster, and only a few items ahead of the caller.

    The calling thread only waits, even with one worker, so that a signal reaches it during compiled code.
    On a cluster, Dask gives the work of a worker that dies to another.

    >>> list(ordered_map(abs, [-2, 1], 2))
    [2, 1]
    """
    width = local_threads(workers)
    pool = ThreadPoolExecutor(width)
    submit = workers.submit if isinstance(workers, Cluster) else pool.submit
    pending: deque[Pending] = deque()
    try:
        for number, item in enumerate(items):
            if isinstance(workers, Cluster) and number % width == 0:
                width = max(2, workers.size())  # workers come and go
            pending.append(submit(work, item))
            while len(pending) > TASKS_AHEAD * width:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
