"""Counting mistakes in single precision, with the same result as in double.

A point is a mistake if the cosine between w and y·x is at most 0. Unlike signals, cosines cannot
overflow, and one bound holds for the errors of them all. A cosine that is further from 0 than the
bound settles its point. The few others are worked out again in double precision.
"""

from typing import NamedTuple

import numpy as np

from pipeline.training.loops.jit import ANY_ORDER, cached, inlined
from pipeline.training.loops.vectors import Rows, dot, quick_dot

ROUNDING = 1.1 * 2.0**-24
"""The most that an operation in single precision is off by, and a little for the terms ignored."""
SEARCHED_AT_ONCE = 64
"""Unsettled cosines are looked for in groups of so many, as one vectorised pass clears a group."""
POINTS_IN_CACHE = 512
"""So many narrow rows fit in a core's first cache."""


class _Tally(NamedTuple):
    negative: int
    unsettled: int
    """Those that may have either sign, as NaN may."""


@inlined
def cosine_error_bound(width: int) -> float:
    """Return a bound on the error of a dot product of two unit vectors in single precision.

    The terms' magnitudes add up to at most 1. Each term passes through two roundings as the vectors
    are stored, and through at most `width` as it is multiplied and added, in whatever order. Two
    more are allowed for the rounding of the double-precision sum whose sign is wanted.
    """
    return (width + 4) * ROUNDING


@cached(fastmath=ANY_ORDER, _nrt=False)
def is_surely_right(unit_w: np.ndarray, directions: np.ndarray, point: int) -> np.bool_:
    """Return whether single precision is enough to show that w gets this point right."""
    cosine = np.float32(0)
    for j in range(len(unit_w)):
        cosine += unit_w[j] * directions[point, j]
    return cosine > cosine_error_bound(len(unit_w))


@inlined
def _tally(cosines: np.ndarray, error_bound: np.float32) -> _Tally:
    # Counters of 32 bits, like the cosines, let each vector instruction take twice as many.
    negative = np.int32(0)
    positive = np.int32(0)
    for i in range(len(cosines)):
        negative = np.int32(negative + (1 if cosines[i] < -error_bound else 0))
        positive = np.int32(positive + (1 if cosines[i] > error_bound else 0))
    return _Tally(int(negative), int(len(cosines) - negative - positive))


@inlined
def _is_mistake(w: np.ndarray, rows: Rows, point: int) -> bool:
    row = rows.members[point]
    estimate = quick_dot(w, rows.X, row)
    if abs(estimate.value) > estimate.error_bound or estimate.error_bound == 0:
        return rows.y[point] * estimate.value <= 0
    return rows.y[point] * dot(w, rows.X, row) <= 0


@inlined
def count_mistakes(cosines: np.ndarray, error_bound: float, w: np.ndarray, rows: Rows) -> int:
    """Return the mistakes of w, given its cosine with each y·x to within `error_bound`."""
    bound = np.float32(error_bound)
    mistakes, unsettled = _tally(cosines, bound)
    first = 0
    while unsettled:
        end = min(first + SEARCHED_AT_ONCE, len(cosines))
        if _tally(cosines[first:end], bound).unsettled:
            for point in range(first, end):
                if not abs(cosines[point]) > bound:
                    unsettled -= 1
                    mistakes += 1 if _is_mistake(w, rows, point) else 0
        first = end
    return mistakes


@cached()
def count_from_cosines(cosines: np.ndarray, W: np.ndarray, rows: Rows) -> np.ndarray:
    """Return the mistakes of each row of W, given a row of cosines for each."""
    counts = np.empty(len(W), np.int32)
    error_bound = cosine_error_bound(W.shape[1])
    for k in range(len(W)):
        counts[k] = count_mistakes(cosines[k], error_bound, W[k], rows)
    return counts


@cached()
def count_narrow(
    W: np.ndarray, unit_W: np.ndarray, rows: Rows, directions: np.ndarray, width: tuple[int, ...]
) -> np.ndarray:
    """Return the mistakes of each row of W, making the cosines here.

    `width` is any tuple with an item for each weight. Numba compiles a version for each length of
    a tuple, and unrolls the loops over it. On two or three features a matrix product takes over
    half as long again.
    """
    counts = np.zeros(len(W), np.int32)
    error_bound = cosine_error_bound(len(width))
    columns = np.zeros((len(width), POINTS_IN_CACHE), np.float32)
    cosines = np.empty(POINTS_IN_CACHE, np.float32)
    for first in range(0, len(directions), POINTS_IN_CACHE):
        size = min(POINTS_IN_CACHE, len(directions) - first)
        block = Rows(rows.X, rows.members[first:], rows.y[first:])
        for i in range(size):
            for j in range(len(width)):
                columns[j, i] = directions[first + i, j]
        for k in range(len(W)):
            _multiply(unit_W[k], columns, width, cosines)
            counts[k] += count_mistakes(cosines[:size], error_bound, W[k], block)
    return counts


@cached(fastmath={"contract"}, forceinline=True, _nrt=False)
def _multiply(w: np.ndarray, columns: np.ndarray, width: tuple[int, ...], out: np.ndarray) -> None:
    """Write w @ columns into `out`."""
    for i in range(len(out)):
        total = np.float32(0)
        for j in range(len(width)):
            total += w[j] * columns[j, i]
        out[i] = total
