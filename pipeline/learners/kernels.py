"""The compiled loops. They share one file because Numba's cache only notices edits to that file.

A problem's points are the rows `X[members]`, so many problems can share one matrix.

Every verdict here is the one that adding w[0]·x[0] + w[1]·x[1] + … from left to right gives.
Faster sums round differently, so they are trusted only where rounding cannot change the verdict.
"""

import numpy as np
from numba import njit

MISTAKE, ANY, CYCLIC = range(3)
PLANE = 3
"""The width of x with two features, for which one vectorised pass tests every point."""

_BYTE_SUM = np.uint64(0x0101010101010101)


@njit(inline="always")
def _draw(state: np.uint64, n: int) -> tuple[np.uint64, int]:
    """SplitMix64: the next state and a uniform integer below n, the same on every platform."""
    state += np.uint64(0x9E3779B97F4A7C15)
    z = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    z ^= z >> np.uint64(31)
    return state, int(np.int64(z >> np.uint64(11)) * 2.0**-53 * n)


@njit(cache=True, fastmath={"reassoc", "contract"}, _nrt=False)
def _quick_dot(w: np.ndarray, X: np.ndarray, row: int) -> tuple[float, float]:
    """w·x in any order, and a bound on its distance from the left-to-right sum."""
    signal = size = 0.0
    for j in range(len(w)):
        term = w[j] * X[row, j]
        signal += term
        size += abs(term)
    return signal, size * len(w) * 2.0**-51


@njit(inline="always")
def _wrong(w: np.ndarray, X: np.ndarray, row: int, y: float, margin: float) -> bool:
    """Whether y·(w·x) ≤ margin."""
    if len(w) > 16:
        signal, doubt = _quick_dot(w, X, row)
        if abs(y * signal - margin) > doubt:
            return y * signal <= margin
    signal = 0.0
    for j in range(len(w)):
        signal += w[j] * X[row, j]
    return y * signal <= margin


@njit(cache=True, _nrt=False)
def _scan(
    w: np.ndarray,
    X: np.ndarray,
    members: np.ndarray,
    y: np.ndarray,
    plane: np.ndarray,
    margin: float,
    flags: np.ndarray,
) -> None:
    """Flag every point that is wrong."""
    if len(w) == PLANE:
        a, b, c = w[0], w[1], w[2]
        for i in range(len(y)):
            flags[i] = a * plane[0, i] + b * plane[1, i] + c * plane[2, i] <= margin
    else:
        for i in range(len(y)):
            flags[i] = _wrong(w, X, members[i], y[i], margin)


@njit(cache=True)
def _flags_in(word: np.uint64) -> int:
    return int(np.int64((word * _BYTE_SUM) >> np.uint64(56)))


@njit(cache=True, _nrt=False)
def _count_flags(words: np.ndarray) -> int:
    total = 0
    for i in range(len(words)):
        total += _flags_in(words[i])
    return total


@njit(cache=True, _nrt=False)
def _find_flag(words: np.ndarray, flags: np.ndarray, k: int) -> int:
    """The position of flag number k, counting from 0. `words` is `flags` read eight at a time."""
    word = 0
    for word in range(len(words)):
        here = _flags_in(words[word])
        if k < here:
            break
        k -= here
    i = 8 * word - 1
    while k >= 0:
        i += 1
        k -= flags[i]
    return i


@njit(cache=True, nogil=True)
def walk(
    w: np.ndarray,
    X: np.ndarray,
    members: np.ndarray,
    y: np.ndarray,
    plane: np.ndarray,
    pick: int,
    margin: float,
    seed: int,
    used: np.ndarray,
) -> tuple[int, bool]:
    """Update `w` in place, noting in `used` the point that each iteration added, or -1.

    Returns the number of iterations, and whether they ended with no mistake left.
    """
    n = len(y)
    state = np.uint64(seed)
    words = np.zeros(n // 8 + 1, np.uint64)
    flags = words.view(np.uint8)
    # Drawing until a point is wrong beats a scan, unless mistakes are rare or scans are cheap.
    draws = 8 if len(w) == PLANE else n
    last_update = 0
    i = -1
    for t in range(len(used)):
        if pick == MISTAKE:
            for _ in range(draws):
                state, i = _draw(state, n)
                if _wrong(w, X, members[i], y[i], margin):
                    break
            else:
                _scan(w, X, members, y, plane, margin, flags)
                mistakes = _count_flags(words)
                if mistakes == 0:
                    return t, True
                state, k = _draw(state, mistakes)
                i = _find_flag(words, flags, k)
        else:
            if pick == ANY:
                state, i = _draw(state, n)
            else:
                i = i + 1 if i + 1 < n else 0
            if not _wrong(w, X, members[i], y[i], margin):
                used[t] = -1
                if t - last_update == n:
                    _scan(w, X, members, y, plane, margin, flags)
                    if _count_flags(words) == 0:
                        return last_update, True
                continue
        row, sign = members[i], y[i]
        for j in range(len(w)):
            w[j] += sign * X[row, j]
        used[t] = i
        last_update = t + 1
    _scan(w, X, members, y, plane, margin, flags)
    return (last_update, True) if _count_flags(words) == 0 else (len(used), False)


@njit(cache=True, nogil=True)
def replay(
    w: np.ndarray,
    weighted: np.ndarray,
    X: np.ndarray,
    members: np.ndarray,
    y: np.ndarray,
    used: np.ndarray,
    t: int,
    steps: np.ndarray,
    averaged: bool,
) -> np.ndarray:
    """Carry `w` on from iteration t, and return the weights, or their mean, at each of `steps`.

    An update that comes after t iterations is missing from t of the weights in the mean.
    `weighted` sums the updates times t, so a mean costs nothing between updates.
    """
    W = np.empty((len(steps), len(w)))
    for k in range(len(steps)):
        while t < steps[k]:
            i = used[t]
            if i >= 0:
                row, sign = members[i], y[i]
                for j in range(len(w)):
                    w[j] += sign * X[row, j]
                if averaged:
                    for j in range(len(w)):
                        weighted[j] += t * sign * X[row, j]
            t += 1
        for j in range(len(w)):
            W[k, j] = w[j] - weighted[j] / t if averaged and t else w[j]
    return W


@njit(cache=True, nogil=True)
def count_in_plane(W: np.ndarray, plane: np.ndarray) -> np.ndarray:
    """The mistakes of each row of W. `plane` holds y·x, one point a column."""
    counts = np.empty(len(W), np.int32)
    for k in range(len(W)):
        a, b, c = W[k, 0], W[k, 1], W[k, 2]
        count = 0
        for i in range(plane.shape[1]):
            count += a * plane[0, i] + b * plane[1, i] + c * plane[2, i] <= 0
        counts[k] = count
    return counts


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
                    certain += _wrong(w, X, members[i], y[i], 0.0)
        counts[k] = certain
    return counts
