"""The compiled loops that replay walks and count errors, whatever rule made them.

They share one file because Numba's cache only notices edits to that file. A problem's points are
the rows `X[members]`, so many problems can share one matrix.

Every count here is the one that adding w[0]·x[0] + w[1]·x[1] + … from left to right gives.
Faster sums round differently, so they are trusted only where rounding cannot change the verdict.
"""

import numpy as np
from numba import njit

PLANE = 3
"""The width of x with two features, for which one vectorised pass tests every point."""
TILE = 64
"""Points of the plane are stored in tiles of shape (PLANE, TILE), filled up with NaN."""
NARROW = 16
"""Up to this width, no sum is faster than the plain one."""
CACHED = 512
"""So many short rows fit in a core's first cache."""
SPAN = 128
ROUNDING = 1.1 * 2.0**-24
"""The most that an operation in single precision is off by, and a little for the terms ignored."""
Block = tuple[np.ndarray, np.ndarray, np.ndarray]
"""X, the rows of it that are some points, and their y."""
Used = tuple[np.ndarray, np.ndarray, np.ndarray]
"""X, the rows of it that a walk has used, and their lengths."""
Updates = tuple[np.ndarray, np.ndarray, np.ndarray]
"""For each w ← keep·w + amount·x in turn: which row x is (-1 for none), the amount and the keep."""
Start = tuple[np.ndarray, int, bool]
"""Where a walk stands: the `state` of `replay`, the iteration, and whether it reports its mean."""


@njit(inline="always")
def dot(w: np.ndarray, X: np.ndarray, row: int) -> float:
    signal = 0.0
    for j in range(len(w)):
        signal += np.float64(w[j]) * X[row, j]
    return signal


@njit(cache=True, fastmath={"reassoc", "contract"}, _nrt=False)
def quick_dot(w: np.ndarray, X: np.ndarray, row: int) -> tuple[float, float]:
    """w·x in any order, and a bound on its distance from the left-to-right sum."""
    signal = size = 0.0
    for j in range(len(w)):
        term = np.float64(w[j]) * X[row, j]
        signal += term
        size += abs(term)
    return signal, size * len(w) * 2.0**-51


@njit(inline="always")
def update(w: np.ndarray, X: np.ndarray, row: int, amount: float, keep: float) -> None:
    for j in range(len(w)):
        w[j] = keep * w[j] + amount * X[row, j]


@njit(inline="always")
def weigh(
    weighted: np.ndarray, t: int, w: np.ndarray, X: np.ndarray, row: int, amount: float, keep: float
) -> None:
    """An update that comes after t iterations is missing from t of the weights in the mean.

    `weighted` sums the updates times t, so a mean costs nothing between updates.
    """
    for j in range(len(w)):
        weighted[j] += t * amount * X[row, j] + t * (keep - 1) * w[j]


@njit(inline="always")
def read_out(out: np.ndarray, w: np.ndarray, weighted: np.ndarray, t: int) -> None:
    """The mean of the weights after each of t iterations; with t = 0, w itself."""
    for j in range(len(w)):
        out[j] = w[j] - weighted[j] / t if t else w[j]


@njit(cache=True, nogil=True)
def squared_lengths(X: np.ndarray, members: np.ndarray) -> np.ndarray:
    lengths = np.empty(len(members))
    for i, row in enumerate(members):
        lengths[i] = quick_dot(X[row], X, row)[0] if X.shape[1] > NARROW else dot(X[row], X, row)
    return lengths


@njit(cache=True, nogil=True)
def replay(
    state: np.ndarray,
    place: np.ndarray,
    rows: tuple[np.ndarray, np.ndarray, np.ndarray],
    record: tuple[np.ndarray, np.ndarray, np.ndarray],
    until: np.ndarray,
    averaged: bool,
) -> np.ndarray:
    """Carry a walk on from its `place`, and return the weights, or their mean, at each `until`."""
    (X, members, y), (used, steps, keeps) = rows, record
    w, weighted, t, updates = state[0], state[1], place[0], place[1]
    W = np.empty((len(until), len(w)))
    for k in range(len(until)):
        while t < until[k]:
            i = used[t]
            if i >= 0:
                row, amount = members[i], steps[min(updates, len(steps) - 1)] * y[i]
                keep = keeps[min(updates, len(keeps) - 1)]
                if averaged:
                    weigh(weighted, t, w, X, row, amount, keep)
                update(w, X, row, amount, keep)
                updates += 1
            t += 1
        read_out(W[k], w, weighted, t if averaged else 0)
    place[0], place[1] = t, updates
    return W


@njit(inline="always")
def signal_in_tile(a: float, b: float, c: float, plane: np.ndarray, tile: int, i: int) -> float:
    return a * plane[tile, 0, i] + b * plane[tile, 1, i] + c * plane[tile, 2, i]


@njit(cache=True, _nrt=False)
def count_tiles(a: float, b: float, c: float, plane: np.ndarray, counts: np.ndarray) -> int:
    """The mistakes of w = (a, b, c): in each tile, and in all."""
    total = 0
    for tile in range(len(plane)):
        count = 0
        for i in range(plane.shape[2]):
            count += signal_in_tile(a, b, c, plane, tile, i) <= 0
        counts[tile] = count
        total += count
    return total


@njit(cache=True, nogil=True)
def tile(X: np.ndarray, members: np.ndarray, y: np.ndarray, plane: np.ndarray) -> None:
    """Write y·x into the tiles of `plane`."""
    plane[-1] = np.nan
    for i in range(len(y)):
        for j in range(PLANE):
            plane[i // TILE, j, i % TILE] = y[i] * X[members[i], j]


@njit(cache=True, fastmath={"reassoc", "contract"}, _nrt=False)
def length(x: np.ndarray) -> float:
    """‖x‖, or 1 where that is 0, so that it can be divided by."""
    total = 0.0
    for j in range(len(x)):
        total += np.float64(x[j]) * x[j]
    return np.sqrt(total) if total else 1.0


@njit(cache=True, nogil=True)
def directions(X: np.ndarray, members: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each y·x at unit length, in single precision; and the length that it had."""
    unit, lengths = np.empty((len(y), X.shape[1]), np.float32), np.empty(len(y))
    for i, row in enumerate(members):
        lengths[i] = length(X[row])
        scale = y[i] / lengths[i]
        for j in range(X.shape[1]):
            unit[i, j] = scale * X[row, j]
    return unit, lengths


@njit(cache=True, fastmath={"contract"}, forceinline=True, _nrt=False)
def product(w: np.ndarray, width: tuple, columns: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(out)):
        total = np.float32(0)
        for j in range(len(width)):
            total += w[j] * columns[j, i]
        out[i] = total


@njit(cache=True, fastmath={"reassoc", "contract"}, _nrt=False)
def surely_right(unit: np.ndarray, directions: np.ndarray, i: int) -> np.bool_:
    cosine = np.float32(0)
    for j in range(len(unit)):
        cosine += unit[j] * directions[i, j]
    return cosine > (len(unit) + 4) * ROUNDING


@njit(inline="always")
def sure(cosines: np.ndarray, doubt: np.float32) -> tuple[np.int32, np.int32]:
    """How many are surely negative, and how many may have either sign, as NaN may."""
    below = above = np.int32(0)
    for i in range(len(cosines)):
        below = np.int32(below + (cosines[i] < -doubt))
        above = np.int32(above + (cosines[i] > doubt))
    return below, len(cosines) - below - above


@njit(cache=True, forceinline=True, _nrt=False)
def count_one(cosines: np.ndarray, doubt: np.float32, w: np.ndarray, rows: Block) -> int:
    """The mistakes of w, given its cosine with each y·x, to within `doubt`."""
    (X, members, y), (wrong, unsure), first = rows, sure(cosines, doubt), 0
    while unsure:
        if sure(cosines[first : first + TILE], doubt)[1]:
            for i in range(first, min(first + TILE, len(cosines))):
                if not abs(cosines[i]) > doubt:
                    signal, error = quick_dot(w, X, members[i])
                    signal = signal if abs(signal) > error or not error else dot(w, X, members[i])
                    wrong, unsure = wrong + (y[i] * signal <= 0), unsure - 1
        first += TILE
    return int(wrong)


@njit(cache=True, nogil=True)
def count_each(cosines: np.ndarray, W: np.ndarray, rows: Block) -> np.ndarray:
    counts, doubt = np.empty(len(W), np.int32), np.float32((W.shape[1] + 4) * ROUNDING)
    for k in range(len(W)):
        counts[k] = count_one(cosines[k], doubt, W[k], rows)
    return counts


@njit(cache=True, nogil=True)
def count_short(
    unit: np.ndarray, width: tuple, directions: np.ndarray, W: np.ndarray, rows: Block
) -> np.ndarray:
    """`count_each`, making its own cosines. Numba knows a tuple's length, and unrolls by it."""
    counts, doubt = np.zeros(len(W), np.int32), np.float32((len(width) + 4) * ROUNDING)
    columns, cosines = np.zeros((len(width), CACHED), np.float32), np.empty(CACHED, np.float32)
    for first in range(0, len(directions), CACHED):
        n, block = min(CACHED, len(directions) - first), (rows[0], rows[1][first:], rows[2][first:])
        for i in range(n):
            for j in range(len(width)):
                columns[j, i] = directions[first + i, j]
        for k in range(len(W)):
            product(unit[k], width, columns, cosines)
            counts[k] += count_one(cosines[:n], doubt, W[k], block)
    return counts


@njit(inline="always")
def blend(
    cosines: np.ndarray, a: float, doubt: float, others: np.ndarray, b: float, theirs: float
) -> float:
    """cosines ← a·cosines + b·others. It takes the bounds on both errors, and returns the new."""
    a32, b32 = np.float32(a), np.float32(b)
    for i in range(len(cosines)):
        cosines[i] = a32 * cosines[i] + b32 * others[i]
    return abs(a) * (doubt + 3 * ROUNDING * (1 + doubt)) + abs(b) * (
        theirs + 3 * ROUNDING * (1 + theirs)
    )


@njit(cache=True, nogil=True)
def count_along(
    cosines: np.ndarray, start: Start, used: Used, updates: Updates, rows: Block
) -> np.ndarray:
    """The mistakes before each update.

    The cosines with w, and with its mean, are carried from one update to the next, with a bound on
    their error. Every SPAN updates they start afresh, so that the bound stays small: `cosines` has
    a row for each row `used`, then for each such w, then for each such mean.
    """
    (X, members, lengths), (which, amounts, keeps), (state, first, averaged) = used, updates, start
    w, weighted, spans = state[0].copy(), state[1].copy(), -(-len(which) // SPAN)
    counts, fresh = np.empty(len(which), np.int32), (len(w) + 4) * ROUNDING
    mean, size = np.empty(len(w)), length(w)
    read_out(mean, w, weighted, first)
    for k in range(spans):
        of_w, doubt = cosines[len(members) + k].copy(), fresh
        of_mean = cosines[len(members) + spans + k].copy() if averaged else of_w
        mean_doubt, mean_size = fresh, length(mean)
        for n in range(k * SPAN, min((k + 1) * SPAN, len(which))):
            if averaged:
                counts[n] = count_one(of_mean, np.float32(mean_doubt), mean, rows)
            else:
                counts[n] = count_one(of_w, np.float32(doubt), w, rows)
            r, t, before, moved = which[n], first + n, size, 0.0
            if r >= 0:
                if averaged:
                    weigh(weighted, t, w, X, members[r], amounts[n], keeps[n])
                update(w, X, members[r], amounts[n], keeps[n])
                size, moved = length(w), amounts[n] * lengths[r]
                doubt = blend(
                    of_w, keeps[n] * before / size, doubt, cosines[r], moved / size, fresh
                )
            if averaged:
                read_out(mean, w, weighted, t + 1)
                earlier, mean_size = mean_size, length(mean)
                total = (t + 1) * mean_size
                mean_doubt = blend(
                    of_mean, t * earlier / total, mean_doubt, of_w, size / total, doubt
                )
                # The mean is a difference of terms as large as w, each rounded in double precision.
                mean_doubt += 2.0**-48 * (before + size + abs(moved)) / mean_size
    return counts
