"""Work spread over threads. The compiled loops and NumPy release the GIL, so no data is copied."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from pipeline.system.progress import reporting

T = TypeVar("T")
R = TypeVar("R")

_this_thread = threading.local()
"""In a worker thread, its `cores` is that thread's share of the cores."""


def cores() -> int:
    """Return the number of cores that this thread may fill.

    A worker gets a share of its parent's, so that nested work starts no more threads than fit.
    """
    if hasattr(_this_thread, "cores"):
        return _this_thread.cores
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def map_on_threads(work: Callable[[T], R], items: Sequence[T], threads: int) -> Iterator[R]:
    """Yield `work` of each item in order, computed on this many threads.

    They run only a little ahead of the caller, so that few results wait in memory.
    """
    threads = max(1, min(threads, len(items)))
    cores_each = max(1, cores() // threads)

    def take_share_of_cores() -> None:
        _this_thread.cores = cores_each

    pool = ThreadPoolExecutor(threads, initializer=take_share_of_cores)
    submitted: deque[Future[R]] = deque()
    try:
        for item in items:
            submitted.append(pool.submit(work, item))
            if len(submitted) > 2 * threads:
                yield submitted.popleft().result()
        while submitted:
            yield submitted.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def parallel_map(work: Callable[[T], R], items: Sequence[T], title: str = "") -> list[R]:
    """Return `work` of each item, computed on all the cores that this thread may fill.

    If the items have a `title`, such as "binary problems", the progress is reported.
    """
    threads = min(cores(), len(items))
    results: list[R] = []
    with reporting(len(items) if title else 0, title) as report:
        computed = map_on_threads(work, items, threads) if threads > 1 else map(work, items)
        for result in computed:
            results.append(result)
            report(len(results))
    return results
