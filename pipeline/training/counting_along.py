"""Counting errors along a rule's updates. The interface is `is_quicker` and `mistakes_along`.

**Why.** Counting the mistakes of one w costs d multiplications for each point. But the update
w′ = keep·w + amount·x only adds a multiple of x·xₙ to point n's signal, and a long walk uses the
same rows x again and again. With those products at hand, an iteration costs one addition for each
point, however many features there are. At 30,000 iterations on pixels that is 16 times faster.

**How.** As in `loops/cosines.py`, we hold cosines in single precision with a bound on their error,
and work out again the few that are within it of 0. With c and g the cosines of a point with w and
with x, its cosine with w′ is

    c′ = a·c + b·g,   where a = keep·‖w‖ / ‖w′‖ and b = amount·‖x‖ / ‖w′‖.

**The bound.** Let c and g be off by at most e and f, and let u be `ROUNDING`. A true cosine is at
most 1, so the computed terms are at most |a|·(1 + e) and |b|·(1 + f). Each passes through three
roundings: of its factor, of its product and of the sum. So c′ is off by at most

    e′ = |a|·(e + 3u·(1 + e)) + |b|·(f + 3u·(1 + f)).

The mean m of the weights after t iterations follows (t + 1)·m′ = t·m + w′, which has the same form.
The bound grows, so every `SPAN` iterations the cosines start afresh from a matrix product. If w′
nearly cancels, the bound is huge and every point is worked out again: slow for a while, but right.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pipeline.training import counting
from pipeline.training.loops.cosines import ROUNDING, cosine_error_bound, count_mistakes
from pipeline.training.loops.jit import cached, inlined
from pipeline.training.loops.record import NO_POINT
from pipeline.training.loops.replay import Replay, add_lag, write_mean
from pipeline.training.loops.vectors import Rows, directions, length, unit_rows, update
from pipeline.training.points import Points

SPAN = 128
"""The cosines are carried through so many iterations before they are computed afresh."""
PART = 1024 * SPAN
"""So many iterations are counted at a time, which limits the memory for their cosines."""


class _Part(NamedTuple):
    """Some consecutive iterations of a walk."""

    first: int
    w: np.ndarray
    """This and `lag` are as they were at iteration `first`."""
    lag: np.ndarray
    averaged: bool
    X: np.ndarray
    used_rows: np.ndarray
    """The rows of X that its updates use, each once."""
    which_row: np.ndarray
    """For each iteration, a position in `used_rows`, or `NO_POINT`."""
    amounts: np.ndarray
    keeps: np.ndarray


def is_quicker(points: Points, used: np.ndarray) -> bool:
    """Return whether `mistakes_along` beats counting afresh, given the points a walk `used`."""
    if points.width <= counting.SHORT or len(used) <= SPAN:
        return False
    distinct = int(np.count_nonzero(np.bincount(used + 1)))
    return distinct < 0.8 * len(used)


def mistakes_along(
    points: Points, replay: Replay, *, averaged: bool, check: Callable[[np.ndarray], object]
) -> Iterator[np.ndarray]:
    """Yield the mistakes of w, or of its mean, before each iteration of a new replay, in parts.

    `check` is shown some of each part's weights first, and raises if they have diverged.
    """
    iterations = len(replay.moves.used)
    # The first part is short, so that whoever is watching soon learns how the walk began.
    for first, end in pairwise([0, *range(SPAN, iterations, PART), iterations]):
        part = _next_part(replay, end, averaged)
        span_starts = np.arange(first, end, SPAN)
        stops = np.append(span_starts, end)
        if averaged:
            weights = replay.copy().advance(span_starts, averaged=False)
            fresh = np.vstack([weights, replay.advance(stops, averaged=True)[:-1]])
        else:
            fresh = replay.advance(stops, averaged=False)[:-1]
        check(fresh)
        yield _count_part(points, part, fresh)


def _next_part(replay: Replay, end: int, averaged: bool) -> _Part:
    """Return the iterations from where `replay` stands until `end`."""
    moves = replay.moves
    used = moves.used[replay.iteration : end]
    is_update = used != NO_POINT
    update_numbers = replay.updates + np.cumsum(is_update) - 1
    rows = moves.members[used]
    used_rows = np.flatnonzero(np.bincount(rows[is_update]))
    return _Part(
        first=replay.iteration,
        w=replay.w.copy(),
        lag=replay.lag.copy(),
        averaged=averaged,
        X=moves.X,
        used_rows=used_rows,
        which_row=np.where(is_update, used_rows.searchsorted(rows), NO_POINT),
        amounts=moves.steps.take(update_numbers, mode="clip") * moves.y[used],
        keeps=moves.keeps.take(update_numbers, mode="clip"),
    )


def _count_part(points: Points, part: _Part, fresh: np.ndarray) -> np.ndarray:
    """Count one part. `fresh` has w at the start of each span, and then any mean at each."""
    unit_used = directions(part.X, part.used_rows, np.ones(len(part.used_rows)))
    unit_vectors = np.vstack([unit_used, unit_rows(fresh)])
    row_lengths = _lengths(part.X, part.used_rows)

    def count(block: counting.Block) -> np.ndarray:
        return _count_block(part, row_lengths, block.cosines_with(unit_vectors), block.rows)

    # Each block has the walk replayed for it, which is little beside a few times as many points.
    wanted_size = max(768, 4 * points.width)
    size_in_memory = max(256, 2**24 // len(unit_vectors))
    return counting.sum_over_blocks(
        count,
        points,
        counts=len(part.which_row),
        cosines=len(unit_vectors),
        block_size=min(wanted_size, size_in_memory),
    )


@cached()
def _lengths(X: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return np.array([length(X[row]) for row in rows])


@cached()
def _count_block(
    part: _Part, row_lengths: np.ndarray, cosines: np.ndarray, rows: Rows
) -> np.ndarray:
    """Return the mistakes among `rows` before each iteration of the part.

    `cosines` has a row for each of the part's `used_rows`, and then for each of `fresh`. Those of
    `fresh` are changed in place.
    """
    counts = np.empty(len(part.which_row), np.int32)
    spans = (len(counts) + SPAN - 1) // SPAN
    fresh_bound = cosine_error_bound(len(part.w))
    w = part.w.copy()
    lag = part.lag.copy()
    mean = np.empty(len(w))
    write_mean(mean, w, lag, part.first)
    w_length = length(w)
    mean_length = length(mean)

    for span in range(spans):
        w_cosines = cosines[len(part.used_rows) + span]
        mean_cosines = cosines[len(part.used_rows) + spans + span] if part.averaged else w_cosines
        w_bound = fresh_bound
        mean_bound = fresh_bound
        for k in range(span * SPAN, min((span + 1) * SPAN, len(counts))):
            if part.averaged:
                counts[k] = count_mistakes(mean_cosines, mean_bound, mean, rows)
            else:
                counts[k] = count_mistakes(w_cosines, w_bound, w, rows)

            t = part.first + k
            which = part.which_row[k]
            old_w_length = w_length
            added_length = 0.0
            if which != NO_POINT:
                row = part.used_rows[which]
                if part.averaged:
                    add_lag(lag, t, w, part.X[row], part.amounts[k], part.keeps[k])
                update(w, part.X, row, part.amounts[k], part.keeps[k])
                w_length = length(w)
                added_length = part.amounts[k] * row_lengths[which]
                a = part.keeps[k] * old_w_length / w_length
                b = added_length / w_length
                _combine(a, w_cosines, b, cosines[which])
                w_bound = _term_bound(a, w_bound) + _term_bound(b, fresh_bound)

            if part.averaged:
                write_mean(mean, w, lag, t + 1)
                old_mean_length = mean_length
                mean_length = length(mean)
                a = t * old_mean_length / ((t + 1) * mean_length)
                b = w_length / ((t + 1) * mean_length)
                _combine(a, mean_cosines, b, w_cosines)
                mean_bound = _term_bound(a, mean_bound) + _term_bound(b, w_bound)
                # The mean is a difference of terms as large as w, each rounded in double precision.
                mean_bound += 2.0**-48 * (old_w_length + w_length + abs(added_length)) / mean_length
    return counts


@inlined
def _combine(a: float, cosines: np.ndarray, b: float, others: np.ndarray) -> None:
    """Do cosines ← a·cosines + b·others, in single precision."""
    single_a = np.float32(a)
    single_b = np.float32(b)
    for i in range(len(cosines)):
        cosines[i] = single_a * cosines[i] + single_b * others[i]


@inlined
def _term_bound(factor: float, error_bound: float) -> float:
    """Return one term of e′ above: for a cosine with this `error_bound`, times `factor`."""
    return abs(factor) * (error_bound + 3 * ROUNDING * (1 + error_bound))
