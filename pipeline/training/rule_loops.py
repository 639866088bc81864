"""The loops that a rule is compiled into. `compiling.py` makes a copy for each rule."""

from math import isfinite

import numpy as np
from numba import njit, types
from numba.extending import overload

from pipeline.training.counting_loops import (
    NARROW,
    TILE,
    count_tiles,
    dot,
    length,
    quick_dot,
    signal_in_tile,
    surely_right,
    update,
)

MISTAKE, ANY, CYCLIC, SHUFFLE = range(4)
CALLS_ON_THE_WAY = 2 * 2 * 110
"""The most calls that a walk notes before its end: two at each noted iteration and update.
Each is half as late again as the one before, so there are under 110 of either kind below 2⁶³."""
Rows = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
"""X, the rows of it that are the points, their y, and their x·x."""
Record = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
"""What a loop writes: each iteration's point, or -1; each update's step and its keep; and its
place, which is the iteration that it has reached, whether the rule gives keeps, and how many
of the rule's calls it has noted."""
Sieve = tuple[np.ndarray, np.ndarray]
"""The points' directions, if the rule rests at every point that is right; and room for w's."""


def _rule(s: float, xx: float, t: int, *options: object) -> object:
    raise NotImplementedError


def _unpack(move: object) -> tuple[float, float, bool]:
    """The step, the keep, and whether the rule gave one."""
    raise NotImplementedError


@overload(_unpack, jit_options={"forceinline": True})
def _unpack_by_type(move):  # type: ignore[no-untyped-def]
    if isinstance(move, types.BaseTuple) and len(move) == 2:
        return lambda move: (move[0] * 1.0, move[1] * 1.0, True)
    if isinstance(move, types.Integer | types.Float | types.Boolean):
        return lambda move: (move * 1.0, 1.0, False)


@njit(inline="always")
def _draw(state: np.uint64, n: int) -> tuple[np.uint64, int]:
    """SplitMix64: the next state and a uniform integer below n, the same on every platform."""
    state += np.uint64(0x9E3779B97F4A7C15)
    z = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    z ^= z >> np.uint64(31)
    return state, int(np.int64(z >> np.uint64(11)) * 2.0**-53 * n)


def move_at(w: np.ndarray, rows: Rows, i: int, t: int, options: tuple) -> tuple[float, float, bool]:
    """What the rule makes of point i. A fast sum serves, unless the rule jumps within its error."""
    X, members, y, xx = rows
    if len(w) > NARROW:
        signal, doubt = quick_dot(w, X, members[i])
        low = _unpack(_rule(y[i] * signal - doubt, xx[i], t, *options))
        high = _unpack(_rule(y[i] * signal + doubt, xx[i], t, *options))
        if low[0] == high[0] and low[1] == high[1]:
            return low
        if abs(low[0] - high[0]) + abs(low[1] - high[1]) < 1e-6 * abs(low[0]):
            return _unpack(_rule(y[i] * signal, xx[i], t, *options))
    return _unpack(_rule(y[i] * dot(w, X, members[i]), xx[i], t, *options))


def scan(w: np.ndarray, rows: Rows, t: int, options: tuple, found: np.ndarray) -> int:
    """Fill `found` with points that would move w, as far as it has room, and return how many."""
    count = 0
    for i in range(len(rows[1])):
        step, keep, _ = move_at(w, rows, i, t, options)
        if step != 0 or keep != 1:
            found[count] = i
            count += 1
            if count == len(found):
                break
    return count


def find_mistake(
    w: np.ndarray, rows: Rows, t: int, options: tuple, state: np.uint64,
    scratch: np.ndarray, sieve: Sieve,
) -> tuple[np.uint64, int]:  # fmt: skip
    """Return the next state, and a random point that would move w, or -1 if there is none.

    Drawing until one comes beats a scan, unless they are very rare.
    """
    directions, unit = sieve
    if len(directions):
        scale = 1 / length(w)
        for j in range(len(w)):
            unit[j] = scale * w[j]
    for _ in range(len(scratch)):
        state, i = _draw(state, len(scratch))
        if len(directions) and surely_right(unit, directions, i):
            continue
        step, keep, _ = move_at(w, rows, i, t, options)
        if step != 0 or keep != 1:
            return state, i
    mistakes = scan(w, rows, t, options, scratch)
    if mistakes == 0:
        return state, -1
    state, k = _draw(state, mistakes)
    return state, scratch[k]


@njit(inline="always")
def all_right(w: np.ndarray, rows: Rows) -> bool:
    X, members, y, _ = rows
    for i in range(len(y)):  # noqa: SIM110  (Numba has no generators here)
        if y[i] * dot(w, X, members[i]) <= 0:
            return False
    return True


@njit(inline="always")
def note_call(
    calls: np.ndarray, place: np.ndarray, s: float, xx: float, t: int, step: float, keep: float
) -> None:
    """Write the arguments and the result of one call of the rule in the next row of `calls`."""
    row = place[2]
    calls[row, 0] = s
    calls[row, 1] = xx
    calls[row, 2] = t
    calls[row, 3] = step
    calls[row, 4] = keep
    place[2] = row + 1


def anywhere(
    w: np.ndarray, rows: Rows, options: tuple, pick: int, timeless: bool, tolerance: float,
    seed: int, record: Record,
    scratch: np.ndarray, order: np.ndarray, before: np.ndarray, sieve: Sieve, calls: np.ndarray,
) -> tuple[int, bool]:  # fmt: skip
    """Move `w` in place. Returns the number of iterations, and whether it converged.

    Only a `timeless` rule, which never reads t, is known to rest for good once it rests everywhere.

    Unless `calls` is empty, it is filled with calls of the compiled rule, to be compared with the
    Python function: some on the way, at ever fewer iterations and updates, and then one for each
    point at the last weights. It needs `CALLS_ON_THE_WAY` rows, and one for each point.
    """
    X, members, y, xx = rows
    used, steps, keeps, place = record
    n, state, i, turn = len(y), np.uint64(seed), 0, 0
    updates = last_update = 0
    done = len(used)
    converged = False
    noted_iteration = noted_update = 0 if len(calls) else -1
    for t in range(len(used)):
        place[0] = t
        if pick == MISTAKE:
            state, i = find_mistake(w, rows, t, options, state, scratch, sieve)
            if i < 0 and (timeless or all_right(w, rows)):
                done = t
                converged = True
                break
        elif pick == ANY:
            state, i = _draw(state, n)
        elif pick == CYCLIC:
            i = turn
        else:
            state, k = _draw(state, n - turn)
            order[turn], order[turn + k] = order[turn + k], order[turn]
            i = order[turn]

        step, keep, kept = move_at(w, rows, i, t, options) if i >= 0 else (0.0, 1.0, False)
        moves = step != 0 or keep != 1
        if t == noted_iteration or (moves and updates == noted_update):
            # Under pick=mistake the picked point always moves w, so another one is noted too.
            for point in (max(i, 0), t % n):
                s = y[point] * dot(w, X, members[point])
                result = _unpack(_rule(s, xx[point], t, *options))
                note_call(calls, place, s, xx[point], t, result[0], result[1])
            if t == noted_iteration:
                noted_iteration += 1 + t // 2
            if moves and updates == noted_update:
                noted_update += 1 + updates // 2

        if moves:
            update(w, X, members[i], step * y[i], keep)
            used[t], steps[updates] = i, step
            if kept:
                keeps[updates], place[1] = keep, 1
            updates, last_update = updates + 1, t + 1
            if not isfinite(w[0]):
                return t + 1, False
        else:
            used[t] = -1
            if i < 0:  # it may only be warming up
                continue
            if t - last_update == n and timeless and not scan(w, rows, t, options, scratch[:1]):
                done = last_update
                converged = True
                break

        turn += 1
        if turn == n:
            turn, moved = 0, 0.0
            for j in range(len(w)):
                moved += (w[j] - before[j]) ** 2
                before[j] = w[j]
            if moved < tolerance**2:
                done = t + 1
                converged = True
                break

    may_rest = not converged and (timeless or (pick == MISTAKE and all_right(w, rows)))
    if may_rest and not scan(w, rows, len(used), options, scratch[:1]):
        done = last_update
        converged = True
    if len(calls):
        for point in range(n):
            s = y[point] * dot(w, X, members[point])
            result = _unpack(_rule(s, xx[point], place[0], *options))
            note_call(calls, place, s, xx[point], place[0], result[0], result[1])
    return done, converged


def in_plane(
    w: np.ndarray, plane: np.ndarray, options: tuple, seed: int,
    record: Record, errors: np.ndarray, counts: np.ndarray,
) -> tuple[int, bool]:  # fmt: skip
    """`anywhere` for two features, for a rule that steps at the wrong points and at no others.

    The vectorised pass that finds them counts the errors too.
    """
    used, steps, keeps, place = record
    a, b, c, state = w[0], w[1], w[2], np.uint64(seed)
    for t in range(len(used) + 1):
        errors[t], place[0] = count_tiles(a, b, c, plane, counts), t
        if errors[t] == 0 or t == len(used):
            break
        state, k = _draw(state, errors[t])
        tile, i = 0, -1
        while k >= counts[tile]:
            k -= counts[tile]
            tile += 1
        while k >= 0:
            i += 1
            k -= signal_in_tile(a, b, c, plane, tile, i) <= 0
        x, y, z = plane[tile, 0, i], plane[tile, 1, i], plane[tile, 2, i]
        s, xx = signal_in_tile(a, b, c, plane, tile, i), x * x + y * y + z * z
        step, keep, kept = _unpack(_rule(s, xx, t, *options))
        a, b, c = keep * a + step * x, keep * b + step * y, keep * c + step * z
        used[t], steps[t] = tile * TILE + i, step
        if kept:
            keeps[t], place[1] = keep, 1
    w[0], w[1], w[2] = a, b, c
    return t, errors[t] == 0
