"""Checks that a compiled rule did what its Python function says.

Numba's arithmetic is not Python's: its integers overflow, and an integer to a negative integer
power is 0. Its random numbers come from a generator of its own, which no run's seed reaches.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from math import isclose, isnan

import numpy as np
from numba import _helperlib

from pipeline.errors import PocketlineError, explain
from pipeline.training.rules import Rule

POINTS_AT_THE_END = 16
"""A walk that has not converged has so many points compared at its last weights."""
RELATIVE_ERROR = 1e-6
"""Allowed in a step or a keep. The two round differently, and a rule may use single precision."""
NEGLIGIBLE = 1e-12
"""Allowed too, as a share of the walk's largest step: `1 - tanh(s)` can be all rounding error."""
NUDGE = 1e-9
"""A rule that jumps within this share of s or xx may land on either side of the jump."""
_RANDOM_IN_REPORT = re.compile(r"numpy\.random|random\.Random|RandomState|RandomGenerator")


@contextmanager
def refusing_random_numbers(rule: Rule) -> Iterator[None]:
    """Raise `PocketlineError` if the compiled code that runs inside draws a random number.

    Each thread has its own state of Numba's generators, so a change in it is this rule's doing,
    by whatever name or helper it drew.
    """
    if rule.is_built_in:
        yield
        return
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
    rule: Rule, values: tuple, calls: np.ndarray, *, points: int, converged: bool
) -> None:
    """Raise `PocketlineError` unless the Python function agrees with the compiled rule.

    `values` are the rule's options, and each row of `calls` is s, xx, t, step and keep. The last
    rows are the walk's `points` at its last weights. A claim of convergence rests on them all.
    """
    if not converged and len(calls) > points > POINTS_AT_THE_END:
        calls = np.concatenate([calls[:-points], _spread(calls[-points:])])
    options = rule.named(values)
    largest_step = _largest_step(calls)
    with np.errstate(all="ignore"):
        for s, xx, iteration, step, keep in calls.tolist():
            t = int(iteration)
            expected = _python_move(rule, s, xx, t, options)
            if expected is None or expected == (step, keep):
                continue
            if not _is_rounding(rule, s, xx, t, options, (step, keep), largest_step):
                raise PocketlineError(
                    f"The rule {_title(rule)} returns {_shown(*expected)} in Python, but "
                    f"{_shown(step, keep)} once Numba has compiled it, at s={s:.6g} and t={t}. "
                    "Compiled integers overflow, and their negative powers are 0. "
                    "Compute with floats, as in (t + 1.0) ** -power."
                )


def _spread(calls: np.ndarray) -> np.ndarray:
    """Return a few of the calls, evenly spaced from the least s to the greatest."""
    ranks = np.arange(POINTS_AT_THE_END) * (len(calls) - 1) // (POINTS_AT_THE_END - 1)
    return calls[calls[:, 0].argsort()[ranks]]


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
    rule: Rule,
    s: float,
    xx: float,
    t: int,
    options: dict[str, object],
    compiled: tuple[float, float],
    largest_step: float,
) -> bool:
    """Whether the Python function comes close to the `compiled` move, at or near s and xx."""
    step, keep = compiled
    factors = (1.0, 1 - NUDGE, 1 + NUDGE)
    for s_factor in factors:
        for xx_factor in factors:
            move = _python_move(rule, s * s_factor, xx * xx_factor, t, options)
            if move and _close(move[0], step, largest_step) and _close(move[1], keep, 1.0):
                return True
    return False


def _close(a: float, b: float, scale: float) -> bool:
    if isnan(a) and isnan(b):
        return True
    return isclose(a, b, rel_tol=RELATIVE_ERROR, abs_tol=NEGLIGIBLE * scale)


def _largest_step(calls: np.ndarray) -> float:
    steps = np.abs(calls[:, 3])
    return float(steps.max(where=np.isfinite(steps), initial=0.0))


def _shown(step: float, keep: float) -> str:
    return f"{step:.9g}" if keep == 1 else f"({step:.9g}, {keep:.9g})"


def _title(rule: Rule) -> str:
    code = rule.function.__code__
    return f"{code.co_name} ({code.co_filename}, line {code.co_firstlineno})"
