"""How many points each of many weight vectors gets wrong, just as a plain loop would count them.

Each point's cosine with each weight vector is found in single precision, a block of points at a
time. The few that are within rounding of zero are worked out again.
"""

from collections.abc import Callable

import numpy as np

from pipeline.system.parallel import cores, parallel_map
from pipeline.training import counting_loops as kernels
from pipeline.training.counting_loops import Block, Start, Updates
from pipeline.training.points import Points

SHORT = 12
"""Up to this width, a loop that is compiled for the width beats a matrix product."""
Count = Callable[[np.ndarray, Block, np.ndarray], np.ndarray]
"""The mistakes in a block, from its directions, its rows, and memory to use as it likes."""


def mistakes(points: Points, W: np.ndarray) -> np.ndarray:
    """For each row w of W, the number of points with y·(w·x) ≤ 0."""
    unit = _unit(W)

    def short(block: np.ndarray, rows: Block, memory: np.ndarray) -> np.ndarray:
        return kernels.count_short(unit, (0,) * points.width, block, W, rows)

    def long(block: np.ndarray, rows: Block, memory: np.ndarray) -> np.ndarray:
        return kernels.count_each(_product(unit, block, memory), W, rows)

    if points.width <= SHORT:
        return _by_blocks(short, points, len(W), 0, 2**14)
    return _by_blocks(long, points, len(W), len(W), 512)


def follows_updates(points: Points, used: np.ndarray) -> bool:
    """Whether `mistakes_along` is the quicker for a walk whose updates `used` these rows, or -1."""
    is_long = points.width > SHORT and len(used) > kernels.SPAN
    return is_long and int(np.count_nonzero(np.bincount(used + 1))) < 0.8 * len(used)


def mistakes_along(
    points: Points, start: Start, W: np.ndarray, X: np.ndarray, updates: Updates
) -> np.ndarray:
    """The same before each update w ← keep·w + amount·X[row].

    W has every SPAN-th weights, and then, for a walk that reports its mean, every SPAN-th mean.

    An update with x adds a multiple of x·xₙ to point n's signal. A long walk uses the same rows
    again and again, so their products serve it all, and an iteration then costs one addition a
    point, however many features there are.
    """
    taken, amounts, keeps = updates
    used = np.flatnonzero(np.bincount(taken + 1)[1:])
    which = np.where(taken < 0, -1, used.searchsorted(taken))
    unit, lengths = kernels.directions(X, used, np.ones(len(used)))
    unit = np.vstack([unit, _unit(W)])

    def count(block: np.ndarray, rows: Block, memory: np.ndarray) -> np.ndarray:
        cosines, along = _product(unit, block, memory), (which, amounts, keeps)
        return kernels.count_along(cosines, start, (X, used, lengths), along, rows)

    # Each block has the walk replayed for it, which is little beside a few times as many points.
    size = min(max(768, 4 * points.width), max(256, 2**24 // len(unit)))
    return _by_blocks(count, points, len(which), len(unit), size)


def _unit(W: np.ndarray) -> np.ndarray:
    return kernels.directions(W, np.arange(len(W)), np.ones(len(W)))[0]


def _product(unit: np.ndarray, block: np.ndarray, memory: np.ndarray) -> np.ndarray:
    out = memory[: len(unit) * len(block)].reshape(len(unit), len(block))
    return np.matmul(unit, block.T, out=out)


def _by_blocks(count: Count, points: Points, counts: int, room: int, size: int) -> np.ndarray:
    """The sum of the blocks' `counts`. A block has `size` points, and `room` numbers for each."""
    n, directions = len(points), points.directions
    threads = cores() if n * counts * (points.width + 10) > 2e8 else 1
    size = min(size, -(-n // threads))

    def share(thread: int) -> np.ndarray:
        total, memory = np.zeros(counts, np.int32), np.empty(room * size, np.float32)
        for first in range(thread * size, n, threads * size):
            some = slice(first, first + size)
            rows = points.pool, points.members[some], points.y[some]
            total += count(directions[some], rows, memory)
        return total

    return share(0) if threads == 1 else np.sum(parallel_map(share, range(threads)), axis=0)
