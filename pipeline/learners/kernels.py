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
    """Carry a walk on from its `place`, and return the weights, or their mean, at each of `until`.

    An update that comes after t iterations is missing from t of the weights in the mean.
    `weighted` sums the updates times t, so a mean costs nothing between updates.
    """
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
                    for j in range(len(w)):
                        weighted[j] += t * amount * X[row, j] + t * (keep - 1) * w[j]
                update(w, X, row, amount, keep)
                updates += 1
            t += 1
        for j in range(len(w)):
            W[k, j] = w[j] - weighted[j] / t if averaged and t else w[j]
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
def count_in_plane(W: np.ndarray, plane: np.ndarray) -> np.ndarray:
    """The mistakes of each row of W."""
    counts, scratch = np.empty(len(W), np.int32), np.empty(len(plane), np.int64)
    for k in range(len(W)):
        counts[k] = count_tiles(W[k, 0], W[k, 1], W[k, 2], plane, scratch)
    return counts


@njit(cache=True, nogil=True)
def tile(X: np.ndarray, members: np.ndarray, y: np.ndarray, plane: np.ndarray) -> None:
    """Write y·x into the tiles of `plane`."""
    plane[-1] = np.nan
    for i in range(len(y)):
        for j in range(PLANE):
            plane[i // TILE, j, i % TILE] = y[i] * X[members[i], j]


@njit(cache=True, nogil=True)
def count_from_cosines(
    cosines: np.ndarray, W: np.ndarray, X: np.ndarray, members: np.ndarray, y: np.ndarray
) -> np.ndarray:
    """The mistakes of each row of W, given its single-precision cosine with each y·x."""
    doubt = np.float32((W.shape[1] + 4) * 2.0**-23)
    counts = np.empty(len(W), np.int32)
    for k in range(len(W)):
        certain = possible = 0
        for i in range(len(y)):
            certain += cosines[k, i] < -doubt
            possible += cosines[k, i] <= doubt
        if possible > certain:
            w = W[k]
            for i in range(len(y)):
                if abs(cosines[k, i]) <= doubt:
                    signal, error = quick_dot(w, X, members[i])
                    signal = signal if abs(signal) > error or not error else dot(w, X, members[i])
                    certain += y[i] * signal <= 0
        counts[k] = certain
    return counts
