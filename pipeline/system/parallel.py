"""Work spread over threads. The kernels and NumPy release the GIL, so no data is copied."""

import functools
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext
from typing import Any, TypeVar

import numpy as np

from pipeline.errors import PocketlineError
from pipeline.system.progress import reporting

T = TypeVar("T")
R = TypeVar("R")

_share = threading.local()


def cores() -> int:
    """The cores that this thread may fill: its share of those that the process may use."""
    if hasattr(_share, "cores"):
        return _share.cores
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def stream(work: Callable[[T], R], items: Sequence[T], threads: int) -> Iterator[R]:
    """`work` of each item, in order, running only a little ahead of whoever takes the results."""
    threads = max(1, min(threads, len(items)))
    pool = ThreadPoolExecutor(
        threads, initializer=setattr, initargs=(_share, "cores", max(1, cores() // threads))
    )
    running: deque[Future[R]] = deque()
    try:
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > 2 * threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def parallel_map(work: Callable[[T], R], items: Sequence[T], title: str = "") -> list[R]:
    """With a `title` for the items, its progress can be watched."""
    results: list[R] = []
    alone = min(cores(), len(items)) <= 1
    with reporting(len(items) if title else 0, title) as report:
        for result in map(work, items) if alone else stream(work, items, cores()):
            results.append(result)
            report(len(results))
    return results


def by_blocks(
    work: Callable[[np.ndarray], np.ndarray], X: np.ndarray, values: int = 0
) -> np.ndarray:
    """`work` on the rows of X, in blocks of one size, so that the core count changes no result.

    Where rows are so short that 512 hold fewer than `values`, later blocks are larger.
    """
    size = 512
    first = work(X[:size])
    if len(X) <= size:
        return np.ascontiguousarray(first)
    out = np.empty((len(X), *first.shape[1:]), first.dtype)
    out[:size], step = first, max(size, values // max(X[0].size, first[0].size))

    def fill(start: int) -> None:
        out[start : start + step] = work(X[start : start + step])

    parallel_map(fill, range(size, len(X), step))
    return out


def slices(rows: int, width: int) -> list[slice]:
    """Of so few rows that `width` numbers for each take little memory."""
    size = max(1, 2**20 // width)
    return [slice(first, first + size) for first in range(0, max(rows, 1), size)]


def by_slices(work: Callable[[np.ndarray], np.ndarray], X: np.ndarray, width: int) -> np.ndarray:
    """`work` on the rows of X, where it makes `width` numbers a row on its way to a few."""
    return np.concatenate([work(X[some]) for some in slices(len(X), width)])


def row_by_row(work: Callable[[np.ndarray], np.ndarray], X: np.ndarray, name: str) -> None:
    """Refuse `work` that blocks would change, which would also mix test rows into each other."""
    with np.errstate(all="ignore"):
        among, apart = work(X[:64])[:2], work(X[:2])
    tolerance = 1e-4 * np.abs(np.nan_to_num(among)).max()
    if among.shape != apart.shape or not np.allclose(among, apart, 0, tolerance, equal_nan=True):
        raise PocketlineError(
            f"{name} gives a row other values when it comes with other rows, or at random. Treat "
            "each row by itself. To learn from the training rows, or to draw at random, use "
            "standardize=true or a scikit-learn transformer."
        )


class cached_property(functools.cached_property[R]):
    """Without Python 3.11's lock, under which threads wait for each other's objects."""

    def __init__(self, work: Callable[[Any], R]) -> None:
        super().__init__(work)
        self.lock = nullcontext()
