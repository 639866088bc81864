"""How many points each of many weight vectors gets wrong, just as a plain loop would count them.

Each point's cosine with each weight vector is found in single precision, a block of points at a
time. `loops/cosines.py` says why that gives the same counts.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pipeline.system.threads import cores, parallel_map
from pipeline.training.loops import vectors
from pipeline.training.loops.cosines import count_from_cosines, count_narrow
from pipeline.training.loops.vectors import Rows
from pipeline.training.points import Points

SHORT = 12
"""Up to this width, a loop that is compiled for the width is used in place of a matrix product."""
WORK_FOR_THREADS = 2e8
"""Fewer operations than this are done before threads would pay."""


class Block(NamedTuple):
    """Some of the points."""

    rows: Rows
    directions: np.ndarray
    memory: np.ndarray
    """Room for their cosines. A thread uses the same for all its blocks."""

    def cosines_with(self, unit_vectors: np.ndarray) -> np.ndarray:
        """Return a row for each of the vectors, with its cosine with each y·x."""
        shape = (len(unit_vectors), len(self.directions))
        out = self.memory[: shape[0] * shape[1]].reshape(shape)
        return np.matmul(unit_vectors, self.directions.T, out=out)


def mistakes(points: Points, W: np.ndarray) -> np.ndarray:
    """Return, for each row w of W, the number of points with y·(w·x) ≤ 0."""
    unit_W = vectors.unit_rows(W)

    def count_short(block: Block) -> np.ndarray:
        return count_narrow(W, unit_W, block.rows, block.directions, (0,) * points.width)

    def count_long(block: Block) -> np.ndarray:
        return count_from_cosines(block.cosines_with(unit_W), W, block.rows)

    if points.width <= SHORT:
        return sum_over_blocks(count_short, points, counts=len(W), cosines=0, block_size=2**14)
    return sum_over_blocks(count_long, points, counts=len(W), cosines=len(W), block_size=512)


def sum_over_blocks(
    count: Callable[[Block], np.ndarray],
    points: Points,
    *,
    counts: int,
    cosines: int,
    block_size: int,
) -> np.ndarray:
    """Return the sum of `count(block)` over all the points, on several threads if that pays.

    `count` returns so many `counts`, and needs room for so many `cosines` for each point.
    """
    n = len(points)
    directions = points.directions
    threads = cores() if n * counts * (points.width + 10) > WORK_FOR_THREADS else 1
    block_size = min(block_size, (n + threads - 1) // threads)

    def count_share(thread: int) -> np.ndarray:
        total = np.zeros(counts, np.int32)
        memory = np.empty(cosines * block_size, np.float32)
        for first in range(thread * block_size, n, threads * block_size):
            some = slice(first, first + block_size)
            rows = Rows(points.pool, points.members[some], points.y[some])
            total += count(Block(rows, directions[some], memory))
        return total

    if threads == 1:
        return count_share(0)
    return np.sum(parallel_map(count_share, range(threads)), axis=0)
