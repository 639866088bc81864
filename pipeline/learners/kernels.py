"""The compiled loops. They share one file because Numba's cache only notices edits to that file.

A problem's points are the rows `X[members]`, so many problems can share one matrix.

Every verdict here is the one that adding w[0]·x[0] + w[1]·x[1] + … from left to right gives.
Faster sums round differently, so they are trusted only where rounding cannot change the verdict.

Loops marked `_nrt=False` allocate nothing, which spares them Numba's reference counting.
"""

import numpy as np
from numba import njit

MISTAKE, ANY, CYCLIC = range(3)
PLANE = 3
"""The width of x with two features, for which one vectorised pass tests every point."""
TILE = 64
"""Points of the plane are stored in tiles of shape (PLANE, TILE), filled up with NaN."""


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
    margin: float,
    found: np.ndarray,
) -> int:
    """Fill `found` with wrong points, as far as it has room, and return how many it got."""
    count = 0
    for i in range(len(y)):
        if _wrong(w, X, members[i], y[i], margin):
            found[count] = i
            count += 1
            if count == len(found):
                break
    return count


@njit(cache=True, nogil=True, _nrt=False)
def walk(
    w: np.ndarray,
    X: np.ndarray,
    members: np.ndarray,
    y: np.ndarray,
    pick: int,
    margin: float,
    seed: int,
    used: np.ndarray,
    scratch: np.ndarray,
) -> tuple[int, bool]:
    """Update `w` in place, noting in `used` the point that each iteration added, or -1.

    Returns the number of iterations, and whether they ended with no mistake left.
    `scratch` has room for every point.
    """
    n, state, last_update, i = len(y), np.uint64(seed), 0, -1
    for t in range(len(used)):
        if pick == MISTAKE:
            # Drawing until a point is wrong beats a scan, unless mistakes are very rare.
            for _ in range(n):
                state, i = _draw(state, n)
                if _wrong(w, X, members[i], y[i], margin):
                    break
            else:
                mistakes = _scan(w, X, members, y, margin, scratch)
                if mistakes == 0:
                    return t, True
                state, k = _draw(state, mistakes)
                i = scratch[k]
        else:
            if pick == ANY:
                state, i = _draw(state, n)
            else:
                i = i + 1 if i + 1 < n else 0
            if not _wrong(w, X, members[i], y[i], margin):
                used[t] = -1
                if t - last_update == n and not _scan(w, X, members, y, margin, scratch[:1]):
                    return last_update, True
                continue
        row, sign = members[i], y[i]
        for j in range(len(w)):
            w[j] += sign * X[row, j]
        used[t] = i
        last_update = t + 1
    if _scan(w, X, members, y, margin, scratch[:1]):
        return len(used), False
    return last_update, True


@njit(inline="always")
def _wrong_in_tile(a: float, b: float, c: float, plane: np.ndarray, tile: int, i: int) -> bool:
    return a * plane[tile, 0, i] + b * plane[tile, 1, i] + c * plane[tile, 2, i] <= 0


@njit(cache=True, _nrt=False)
def _count_tiles(a: float, b: float, c: float, plane: np.ndarray, counts: np.ndarray) -> int:
    total = 0
    for tile in range(len(plane)):
        count = 0
        for i in range(plane.shape[2]):
            count += _wrong_in_tile(a, b, c, plane, tile, i)
        counts[tile] = count
        total += count
    return total


@njit(cache=True, nogil=True, _nrt=False)
def walk_in_plane(
    w: np.ndarray,
    plane: np.ndarray,
    seed: int,
    used: np.ndarray,
    mistakes: np.ndarray,
    scratch: np.ndarray,
) -> int:
    """`walk` for two features and pick=mistake. The pass that finds a mistake counts them too."""
    a, b, c, state = w[0], w[1], w[2], np.uint64(seed)
    for t in range(len(used) + 1):
        mistakes[t] = _count_tiles(a, b, c, plane, scratch)
        if mistakes[t] == 0 or t == len(used):
            break
        state, k = _draw(state, mistakes[t])
        tile, i = 0, -1
        while k >= scratch[tile]:
            k -= scratch[tile]
            tile += 1
        while k >= 0:
            i += 1
            k -= _wrong_in_tile(a, b, c, plane, tile, i)
        a, b, c = a + plane[tile, 0, i], b + plane[tile, 1, i], c + plane[tile, 2, i]
        used[t] = tile * TILE + i
    w[0], w[1], w[2] = a, b, c
    return t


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
    """The mistakes of each row of W."""
    counts, scratch = np.empty(len(W), np.int32), np.empty(len(plane), np.int64)
    for k in range(len(W)):
        counts[k] = _count_tiles(W[k, 0], W[k, 1], W[k, 2], plane, scratch)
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
