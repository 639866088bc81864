"""What both walks share: the rule's moves, the record that they write, and their random numbers."""

from typing import NamedTuple

import numpy as np
from numba import types
from numba.extending import overload

from pipeline.training.loops.jit import inlined

NO_POINT = -1
RUNNING, CONVERGED, BUDGET_SPENT, DIVERGED = range(4)

STATE = np.dtype(
    [
        ("status", np.int64),
        ("iterations", np.int64),
        ("updates", np.int64),
        ("last_update", np.int64),  # the number of iterations after which w last changed
        ("turn", np.int64),  # the number of points picked in this epoch
        ("has_keeps", np.int64),  # whether the rule returns (step, keep)
        ("random", np.uint64),
        ("sampled_calls", np.int64),
        ("next_sampled_iteration", np.int64),
        ("next_sampled_update", np.int64),
    ]
)
"""Where a walk stands, so that it can stop and be resumed. It begins as zeros and the seed."""
State = np.record


class Record(NamedTuple):
    """What a walk writes."""

    w: np.ndarray
    used: np.ndarray
    """For each iteration of the budget, the point that moved w, or `NO_POINT`."""
    steps: np.ndarray
    """One for each update."""
    keeps: np.ndarray
    """One for each update, if the rule returns them."""
    state: np.ndarray
    """One `STATE`."""


class Move(NamedTuple):
    """The update w ← keep·w + step·y·x."""

    step: float
    keep: float
    has_keep: bool
    """Whether the rule returned the keep. Otherwise it is 1."""


def the_rule(s: float, xx: float, t: int, *options: object) -> object:
    """Stand in for the rule, which `jit.with_rule` puts in this function's place."""
    raise NotImplementedError


def as_move(returned: object) -> Move:
    """Return what a rule returned, a step or a step and a keep, as a `Move`. For compiled code."""
    raise NotImplementedError


@overload(as_move, jit_options={"forceinline": True})
def _as_move_by_type(returned):  # type: ignore[no-untyped-def]
    # Multiplying by 1.0 makes a double of any kind of number.
    if isinstance(returned, types.BaseTuple) and len(returned) == 2:
        return lambda returned: Move(returned[0] * 1.0, returned[1] * 1.0, True)
    if isinstance(returned, types.Integer | types.Float | types.Boolean):
        return lambda returned: Move(returned * 1.0, 1.0, False)


@inlined
def changes_weights(move: Move) -> bool:
    """Return whether the move is an update."""
    return move.step != 0 or move.keep != 1


@inlined
def record_update(record: Record, t: int, point: int, move: Move) -> None:
    """Write down that iteration t moved w at this point."""
    state = record.state[0]
    record.used[t] = point
    record.steps[state.updates] = move.step
    if move.has_keep:
        record.keeps[state.updates] = move.keep
        state.has_keeps = 1
    state.updates += 1
    state.last_update = t + 1


@inlined
def draw(state: State, n: int) -> int:
    """Return a uniform integer below n. It is SplitMix64, the same on every platform."""
    z = state.random + np.uint64(0x9E3779B97F4A7C15)
    state.random = z
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    z ^= z >> np.uint64(31)
    return int(np.int64(z >> np.uint64(11)) * 2.0**-53 * n)
