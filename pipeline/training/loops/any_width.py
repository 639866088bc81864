"""The walk of a rule, on any number of features. Start reading at `walk` and `_iterate`."""

from math import isfinite
from typing import NamedTuple

import numpy as np

from pipeline.training.loops.cosines import is_surely_right
from pipeline.training.loops.jit import inlined, per_rule
from pipeline.training.loops.record import (
    BUDGET_SPENT,
    CONVERGED,
    DIVERGED,
    NO_POINT,
    RUNNING,
    Move,
    Record,
    State,
    as_move,
    changes_weights,
    draw,
    record_update,
    the_rule,
)
from pipeline.training.loops.vectors import NARROW, Rows, dot, length, quick_dot, update

MISTAKE, ANY, CYCLIC, SHUFFLE = range(4)

CALL = np.dtype([("s", float), ("xx", float), ("t", np.int64), ("step", float), ("keep", float)])
"""One call of the compiled rule: its arguments and its result."""
CALLS_ON_THE_WAY = 2 * 2 * 110
"""The most calls that a walk samples before its end: two at each sampled iteration and update.
Each is half as late again as the one before, so there are under 110 of either kind below 2⁶³."""


class Setup(NamedTuple):
    """What stays the same throughout a walk."""

    rows: Rows
    squared_lengths: np.ndarray
    options: tuple[object, ...]
    """The values of the rule's own options."""
    pick: int
    reads_t: bool
    """A rule that reads t may move w later at a point where it does not now."""
    tolerance: float
    sieve: np.ndarray
    """The points' directions, if the rule never moves w at a point that is right; or empty."""


class Scratch(NamedTuple):
    """Memory for the walk, which cannot allocate any."""

    found: np.ndarray
    """Room for every point."""
    order: np.ndarray
    """The points in their order under pick=shuffle."""
    w_before_epoch: np.ndarray
    unit_w: np.ndarray
    """Room for w in single precision."""


@per_rule(entry=True)
def walk(
    setup: Setup, record: Record, scratch: Scratch, calls: np.ndarray | None, until: int
) -> None:
    """Carry the walk on until it ends, or has done `until` iterations.

    `calls` is filled with calls of the compiled rule, to be compared with the Python function:
    some on the way, and then one for each point at the last weights.
    """
    state = record.state[0]
    last_t = _iterate(setup, record, scratch, calls, until)
    if state.status == RUNNING and until == len(record.used):
        state.status = BUDGET_SPENT
        if _is_at_rest(setup, record.w, until, scratch):
            _end(state, CONVERGED, state.last_update)
    if calls is not None and state.status in (CONVERGED, BUDGET_SPENT):
        for point in range(len(setup.rows.y)):
            _sample_call(setup, record, calls, point, last_t)


@per_rule(inline=True)
def _iterate(
    setup: Setup, record: Record, scratch: Scratch, calls: np.ndarray | None, until: int
) -> int:
    """Pick a point, ask the rule, update w, and repeat. Return the last t that was begun."""
    rows = setup.rows
    w = record.w
    state = record.state[0]
    n = len(rows.y)
    turn = state.turn
    for t in range(state.iterations, until):
        point = _pick(setup, record, scratch, t, turn)
        if point == NO_POINT and _stays_at_rest(setup, w):
            _end(state, CONVERGED, t)
            return t

        move = Move(0.0, 1.0, False) if point == NO_POINT else _move_at(setup, w, point, t)
        if calls is not None:
            _sample_on_the_way(setup, record, calls, point, t, move)

        if changes_weights(move):
            update(w, rows.X, rows.members[point], move.step * rows.y[point], move.keep)
            record_update(record, t, point, move)
            if not isfinite(w[0]):
                _end(state, DIVERGED, t + 1)
                return t
        else:
            record.used[t] = NO_POINT
            if point == NO_POINT:  # the rule may only be warming up
                continue
            # After an epoch's worth of iterations without an update, look at every point.
            if t - state.last_update == n and _is_at_rest(setup, w, t, scratch):
                _end(state, CONVERGED, state.last_update)
                return t

        turn += 1
        if turn == n:
            turn = 0
            if _finish_epoch(w, scratch.w_before_epoch) < setup.tolerance**2:
                _end(state, CONVERGED, t + 1)
                return t
    state.iterations = until
    state.turn = turn
    return max(until - 1, 0)


@inlined
def _end(state: State, status: int, iterations: int) -> None:
    state.status = status
    state.iterations = iterations


@inlined
def _finish_epoch(w: np.ndarray, w_before_epoch: np.ndarray) -> float:
    """Return the square of how far the epoch has moved w, and note where the next one starts."""
    squared_distance = 0.0
    for j in range(len(w)):
        squared_distance += (w[j] - w_before_epoch[j]) ** 2
        w_before_epoch[j] = w[j]
    return squared_distance


@per_rule(inline=True)
def _pick(setup: Setup, record: Record, scratch: Scratch, t: int, turn: int) -> int:
    """Return the point of iteration t. Only pick=mistake can find none."""
    state = record.state[0]
    n = len(setup.rows.y)
    if setup.pick == CYCLIC:
        return turn
    if setup.pick == ANY:
        return draw(state, n)
    if setup.pick == SHUFFLE:  # one step of Fisher and Yates's shuffle
        position = turn + draw(state, n - turn)
        point = scratch.order[position]
        scratch.order[position] = scratch.order[turn]
        scratch.order[turn] = point
        return point
    return _random_mistake(setup, record.w, state, scratch, t)


@per_rule(inline=True)
def _random_mistake(setup: Setup, w: np.ndarray, state: State, scratch: Scratch, t: int) -> int:
    """Return a random point that would move w. Drawing beats a scan, unless they are very rare.

    Most draws are right, and the sieve shows that in single precision, in a third of the time.
    Without it, a long run of Pocket on pixels takes up to 1.6 times as long.
    """
    n = len(setup.rows.y)
    has_sieve = len(setup.sieve) > 0
    if has_sieve:
        scale = 1 / length(w)
        for j in range(len(w)):
            scratch.unit_w[j] = scale * w[j]
    for _ in range(n):
        point = draw(state, n)
        if has_sieve and is_surely_right(scratch.unit_w, setup.sieve, point):
            continue
        if changes_weights(_move_at(setup, w, point, t)):
            return point
    count = _scan(setup, w, t, scratch.found)
    return scratch.found[draw(state, count)] if count else NO_POINT


@per_rule()
def _scan(setup: Setup, w: np.ndarray, t: int, found: np.ndarray) -> int:
    """Fill `found` with points that would move w, as far as it has room, and return how many."""
    count = 0
    for point in range(len(setup.rows.y)):
        if changes_weights(_move_at(setup, w, point, t)):
            found[count] = point
            count += 1
            if count == len(found):
                break
    return count


@per_rule(inline=True)
def _is_at_rest(setup: Setup, w: np.ndarray, t: int, scratch: Scratch) -> bool:
    """Return whether no point would move w, now or later."""
    return _stays_at_rest(setup, w) and _scan(setup, w, t, scratch.found[:1]) == 0


@inlined
def _stays_at_rest(setup: Setup, w: np.ndarray) -> bool:
    """Return whether the walk may end, if no point would move w now.

    A rule that reads t ends only under pick=mistake, and once every point is right.
    """
    if not setup.reads_t:
        return True
    if setup.pick != MISTAKE:
        return False
    for point in range(len(setup.rows.y)):  # noqa: SIM110  (Numba has no generators here)
        if _margin(setup.rows, w, point) <= 0:
            return False
    return True


@inlined
def _margin(rows: Rows, w: np.ndarray, point: int) -> float:
    """Return s = y·(w·x)."""
    return rows.y[point] * dot(w, rows.X, rows.members[point])


@per_rule(inline=True)
def _move_at(setup: Setup, w: np.ndarray, point: int, t: int) -> Move:
    """Return the rule's move at this point.

    On wide rows the quick sum serves, unless the rule jumps within that sum's error, as PLA does
    at 0. So a rule of that kind takes just the walk that a plain loop would.
    """
    rows = setup.rows
    xx = setup.squared_lengths[point]
    if len(w) > NARROW:
        signal = quick_dot(w, rows.X, rows.members[point])
        s = rows.y[point] * signal.value
        below = as_move(the_rule(s - signal.error_bound, xx, t, *setup.options))
        above = as_move(the_rule(s + signal.error_bound, xx, t, *setup.options))
        if below.step == above.step and below.keep == above.keep:
            return below
        jump = abs(below.step - above.step) + abs(below.keep - above.keep)
        if jump < 1e-6 * abs(below.step):
            return as_move(the_rule(s, xx, t, *setup.options))
    return as_move(the_rule(_margin(rows, w, point), xx, t, *setup.options))


@per_rule(inline=True)
def _sample_on_the_way(
    setup: Setup, record: Record, calls: np.ndarray, point: int, t: int, move: Move
) -> None:
    """Sample the rule's calls at ever fewer iterations, and at ever fewer updates."""
    state = record.state[0]
    is_iteration_due = t == state.next_sampled_iteration
    is_update_due = changes_weights(move) and state.updates == state.next_sampled_update
    if is_iteration_due or is_update_due:
        _sample_call(setup, record, calls, max(point, 0), t)
        # Under pick=mistake the picked point always moves w, so another one is sampled too.
        _sample_call(setup, record, calls, t % len(setup.rows.y), t)
        if is_iteration_due:
            state.next_sampled_iteration += 1 + t // 2
        if is_update_due:
            state.next_sampled_update += 1 + state.updates // 2


@per_rule()
def _sample_call(setup: Setup, record: Record, calls: np.ndarray, point: int, t: int) -> None:
    """Call the rule at this point, and write its arguments and result in the next of `calls`."""
    state = record.state[0]
    call = calls[state.sampled_calls]
    state.sampled_calls += 1
    call.s = _margin(setup.rows, record.w, point)
    call.xx = setup.squared_lengths[point]
    call.t = t
    move = as_move(the_rule(call.s, call.xx, t, *setup.options))
    call.step = move.step
    call.keep = move.keep
