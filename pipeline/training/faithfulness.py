"""Checks that a compiled rule did what its Python function says.

Numba's arithmetic is not Python's: its integers overflow, and an integer to a negative integer
power is 0. Its random numbers come from a generator of its own, which no run's seed reaches.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from math import isclose, isnan
from typing import NamedTuple

import numpy as np
from numba import _helperlib

from pipeline.errors import PocketlineError, explain
from pipeline.training.rules import OptionValues, Rule

POINTS_AT_THE_END = 16
"""A walk that has not converged has so many points compared at its last weights."""
RELATIVE_ERROR = 1e-6
"""Allowed in a step or a keep. The two round differently, and a rule may use single precision."""
NEGLIGIBLE = 1e-12
"""Allowed too, as a share of the walk's largest step: `1 - tanh(s)` can be all rounding error."""
NUDGE = 1e-9
"""A rule that jumps within this share of s or xx may land on either side of the jump."""
_RANDOM_IN_REPORT = re.compile(r"numpy\.random|random\.Random|RandomState|RandomGenerator")


class _Arguments(NamedTuple):
    s: float
    xx: float
    t: int


class _Move(NamedTuple):
    step: float
    keep: float

    def __str__(self) -> str:
        return f"{self.step:.9g}" if self.keep == 1 else f"({self.step:.9g}, {self.keep:.9g})"


@contextmanager
def refusing_random_numbers(rule: Rule) -> Iterator[None]:
    """Raise `PocketlineError` if the compiled code that runs inside draws a random number.

    Each thread has its own state of Numba's generators, so a change in it is this rule's doing,
    by whatever name or helper it drew.
    """
    before = _random_states()
    try:
        yield
    except PocketlineError as error:
        # Numba cannot compile every way of drawing. Give the reason that matters.
        names_random = "random" in rule.function.__code__.co_names
        if names_random or _RANDOM_IN_REPORT.search(str(error.__cause__)):
            raise _draws_random_numbers(rule) from error
        raise
    if _random_states() != before:
        raise _draws_random_numbers(rule)


def _random_states() -> list[object]:
    """Return this thread's states of `np.random` and `random`, as compiled code has them."""
    # Numba's stubs leave these functions out.
    of_numpy = _helperlib.rnd_get_np_state_ptr()  # type: ignore[attr-defined]
    of_python = _helperlib.rnd_get_py_state_ptr()  # type: ignore[attr-defined]
    read_state = _helperlib.rnd_get_state  # type: ignore[attr-defined]
    return [read_state(of_numpy), read_state(of_python)]


def _draws_random_numbers(rule: Rule) -> PocketlineError:
    return PocketlineError(
        f"The rule {_title(rule)} draws random numbers. A rule cannot: the run's seed does not "
        "reach them, and the walk may ask it about one point several times. Write the learner "
        "as a function of a problem, and draw from np.random.default_rng(problem.seed)."
    )


def check_calls(
    rule: Rule, values: OptionValues, calls: np.ndarray, *, points: int, converged: bool
) -> None:
    """Raise `PocketlineError` unless the Python function agrees with the compiled rule.

    `calls` is an array of `any_width.CALL`. The last of them are the walk's `points` at its last
    weights. A claim of convergence rests on all of those.
    """
    if not converged and len(calls) > points > POINTS_AT_THE_END:
        calls = calls.take(_positions_to_compare(calls, points))
    options = rule.named(values)
    largest_step = _largest_step(calls)
    with np.errstate(all="ignore"):
        for s, xx, t, step, keep in calls.tolist():
            expected = _python_move(rule, s, xx, t, options)
            if expected is None or expected == (step, keep):
                continue
            compiled = _Move(step, keep)
            if not _is_rounding(rule, _Arguments(s, xx, t), options, compiled, largest_step):
                raise PocketlineError(
                    f"The rule {_title(rule)} returns {_Move(*expected)} in Python, but "
                    f"{compiled} once Numba has compiled it, at s={s:.6g} and t={t}. "
                    "Compiled integers overflow, and their negative powers are 0. "
                    "Compute with floats, as in (t + 1.0) ** -power."
                )


def _positions_to_compare(calls: np.ndarray, points: int) -> np.ndarray:
    """Return the calls on the way, and a few of the last, from the least s to the greatest."""
    on_the_way = len(calls) - points
    ranks = np.arange(POINTS_AT_THE_END) * (points - 1) // (POINTS_AT_THE_END - 1)
    at_the_end = on_the_way + calls["s"][on_the_way:].argsort()[ranks]
    return np.concatenate([np.arange(on_the_way), at_the_end])


def _python_move(
    rule: Rule, s: float, xx: float, t: int, options: dict[str, object]
) -> tuple[float, float] | None:
    """Return the Python function's step and keep.

    Return None where Python raises instead of computing with an infinity or NaN, as the compiled
    rule does. If one of those reaches the weights, that is reported as divergence.
    """
    try:
        move = rule.function(s, xx, t, **options)
        if isinstance(move, tuple):
            return float(move[0]), float(move[1])
        return float(move), 1.0
    except (OverflowError, ZeroDivisionError):
        return None
    except Exception as error:
        if str(error) == "math domain error":
            return None
        raise PocketlineError(
            f"The rule {_title(rule)} fails in Python at s={s:.6g} and t={t}, where the compiled "
            f"rule goes on unawares: {explain(error).rstrip('.')}. Mend it, so that it also works "
            "as a plain function."
        ) from error


def _is_rounding(
    rule: Rule, at: _Arguments, options: dict[str, object], compiled: _Move, largest_step: float
) -> bool:
    """Return whether the Python function comes close to the `compiled` move, at or near `at`."""
    factors = (1.0, 1 - NUDGE, 1 + NUDGE)
    for s_factor, xx_factor in product(factors, factors):
        move = _python_move(rule, at.s * s_factor, at.xx * xx_factor, at.t, options)
        if move is None:
            continue
        step, keep = move
        if _is_close(step, compiled.step, largest_step) and _is_close(keep, compiled.keep, 1.0):
            return True
    return False


def _is_close(a: float, b: float, scale: float) -> bool:
    if isnan(a) and isnan(b):
        return True
    return isclose(a, b, rel_tol=RELATIVE_ERROR, abs_tol=NEGLIGIBLE * scale)


def _largest_step(calls: np.ndarray) -> float:
    steps = np.abs(calls["step"])
    return float(steps.max(where=np.isfinite(steps), initial=0.0))


def _title(rule: Rule) -> str:
    code = rule.function.__code__
    return f"{code.co_name} ({code.co_filename}, line {code.co_firstlineno})"
