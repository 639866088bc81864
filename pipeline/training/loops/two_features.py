"""The walk under pick=mistake on two features, for a rule that steps only at wrong points.

With so few features one vectorised pass tests every point. It finds the mistakes to pick from, and
gives E_in for nothing. The points are stored in tiles, and the pass counts the mistakes of each, so
that the k-th mistake can be found by searching one tile.

It uses its random numbers differently from `any_width.py`, so a seed's walk depends on this loop.
"""

from typing import NamedTuple

import numpy as np

from pipeline.training.loops.jit import cached, inlined, per_rule
from pipeline.training.loops.record import (
    BUDGET_SPENT,
    CONVERGED,
    Record,
    as_move,
    draw,
    record_update,
    the_rule,
)

WIDTH = 3
"""The bias and two features."""
TILE = 64
"""The number of points in a tile, whose shape is (WIDTH, TILE). The last is filled up with NaN."""
_CACHE_LINE = 64


class _Vector(NamedTuple):
    """Unlike an array, this stays in the processor's registers."""

    bias: float
    first: float
    second: float


def tiles_of(X: np.ndarray, members: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return y·x for the rows `X[members]`, in tiles."""
    count = (len(y) + TILE - 1) // TILE
    size = count * WIDTH * TILE
    # They start on a cache line, so that no vector load straddles two.
    memory = np.empty(size + _CACHE_LINE // 8)
    first = -memory.ctypes.data % _CACHE_LINE // 8
    tiles = memory[first : first + size].reshape(count, WIDTH, TILE)
    _fill(tiles, X, members, y)
    return tiles


@cached()
def _fill(tiles: np.ndarray, X: np.ndarray, members: np.ndarray, y: np.ndarray) -> None:
    tiles[-1] = np.nan
    for point in range(len(y)):
        for j in range(WIDTH):
            tiles[point // TILE, j, point % TILE] = y[point] * X[members[point], j]


@per_rule(entry=True)
def walk(
    tiles: np.ndarray,
    options: tuple[object, ...],
    record: Record,
    mistakes: np.ndarray,
    tile_mistakes: np.ndarray,
    until: int,
) -> None:
    """Carry the walk on until it ends, or has done `until` iterations.

    It writes the `mistakes` at each iteration. `tile_mistakes` is room for a count for each tile.
    """
    state = record.state[0]
    w = _Vector(record.w[0], record.w[1], record.w[2])
    for t in range(state.iterations, until + 1):
        mistakes[t] = _count_mistakes(w, tiles, tile_mistakes)
        if mistakes[t] == 0 or t == until:
            break
        point = _find_mistake(w, tiles, tile_mistakes, draw(state, mistakes[t]))
        yx = _point(tiles, point // TILE, point % TILE)
        move = as_move(the_rule(_dot(w, yx), _dot(yx, yx), t, *options))
        w = _Vector(
            move.keep * w.bias + move.step * yx.bias,
            move.keep * w.first + move.step * yx.first,
            move.keep * w.second + move.step * yx.second,
        )
        record_update(record, t, point, move)

    for j, weight in enumerate(w):
        record.w[j] = weight
    state.iterations = t
    if mistakes[t] == 0:
        state.status = CONVERGED
    elif t == len(record.used):
        state.status = BUDGET_SPENT


@cached(_nrt=False)
def _count_mistakes(w: _Vector, tiles: np.ndarray, tile_mistakes: np.ndarray) -> int:
    """Return the mistakes of w, and write those of each tile in `tile_mistakes`."""
    total = 0
    for tile in range(len(tiles)):
        count = 0
        for i in range(tiles.shape[2]):
            count += 1 if _dot(w, _point(tiles, tile, i)) <= 0 else 0
        tile_mistakes[tile] = count
        total += count
    return total


@inlined
def _find_mistake(w: _Vector, tiles: np.ndarray, tile_mistakes: np.ndarray, skipped: int) -> int:
    """Return the wrong point that has `skipped` wrong points before it."""
    tile = 0
    while skipped >= tile_mistakes[tile]:
        skipped -= tile_mistakes[tile]
        tile += 1
    i = -1
    while skipped >= 0:
        i += 1
        skipped -= 1 if _dot(w, _point(tiles, tile, i)) <= 0 else 0
    return tile * TILE + i


@inlined
def _point(tiles: np.ndarray, tile: int, i: int) -> _Vector:
    return _Vector(tiles[tile, 0, i], tiles[tile, 1, i], tiles[tile, 2, i])


@inlined
def _dot(a: _Vector, b: _Vector) -> float:
    return a.bias * b.bias + a.first * b.first + a.second * b.second
