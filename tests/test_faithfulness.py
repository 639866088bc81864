"""A compiled rule gives the result of its Python function, or an error."""

import math
import random

import numpy as np
import pytest
from numba import njit
from numpy.random import uniform as draw

from pipeline import PocketlineError, check_learner, rule
from pipeline.learners.problem import Problem
from pipeline.training.points import Points, with_bias
from tests.parts import learn
from tests.test_perceptrons import random_problem

GENERATOR = np.random.default_rng(0)
DECAYING, LATE, IN_A_BAND, NUMPY_POWER, AS_ADVISED = range(5)


@rule
def with_integers(s, xx, t, *, case, power):
    """Several mistakes in one rule, so that it is compiled once."""
    if case == LATE:
        return (t + 1) ** (5 * power) / (t + 1.0) ** 5 if s <= 0 else 0.0
    if case == IN_A_BAND:
        return 1.0 if s <= 0 else (2**-power if 0.2 < s < 0.9 else 0.0)
    if case == NUMPY_POWER:
        return np.power(t + 1, -power) if s <= 0 else 0.0
    if case == AS_ADVISED:
        return (t + 1.0) ** -power if s <= 0 else 0.0
    return (t + 1) ** -power if s <= 0 else 0.0


@pytest.mark.parametrize("pick", ["mistake", "any", "cyclic", "shuffle"])
def test_a_negative_power_of_an_integer_is_an_error_with_a_remedy(pick):
    with pytest.raises(PocketlineError, match=r"in Python, but 0 once .*\(t \+ 1.0\)"):
        learn(with_integers, random_problem(), pick=pick, case=DECAYING, power=1)


def test_the_remedy_gives_the_python_functions_steps():
    walk = learn(with_integers, random_problem(), pick="mistake", case=AS_ADVISED, power=1)
    assert np.allclose(walk.steps, 1 / np.arange(1, 1001))


def test_an_integer_that_overflows_late_in_the_walk_is_found():
    learn(with_integers, random_problem(iterations=6000), pick="any", case=LATE, power=1)
    with pytest.raises(PocketlineError, match="integers overflow"):
        learn(with_integers, random_problem(iterations=7000), pick="any", case=LATE, power=1)


def test_a_false_claim_of_convergence_is_found_at_a_single_point():
    X = np.full((1000, 1), 1.0)
    X[700] = -0.5  # after the first update, only its signal lies in the band
    problem = Problem(Points.of(with_bias(X), np.ones(1000)), 100, 0)
    with pytest.raises(PocketlineError, match=r"returns 0.5 in Python, but 0 .* s=0.5 "):
        learn(with_integers, problem, pick="mistake", case=IN_A_BAND, power=1)


def test_what_only_python_refuses_is_an_error():
    with pytest.raises(PocketlineError, match=r"fails in Python.*negative integer powers"):
        learn(with_integers, random_problem(), pick="any", case=NUMPY_POWER, power=1)


def test_check_learner_compares_the_compiled_rule_with_the_function():
    with pytest.raises(PocketlineError, match="in Python, but"):
        check_learner(with_integers, case=DECAYING, power=1)


@rule
def at_the_limits(s, xx, t, *, case):
    if case == 0:
        return 1 / (1 + math.exp(1000 * s))  # Python raises OverflowError
    if case == 1:
        return min(1.0, 1 / t) if s <= 0 else 0.0  # and ZeroDivisionError
    if case == 2:
        return min(1.0, max(0.0, -math.log(abs(s))))  # and ValueError
    if case == 3:
        return 1 - np.tanh(3 * s)  # nothing but rounding error is left
    return np.float32(0.1) * (1 - s) ** 7 * 0.999**t / xx if abs(s) < 1 else 0.0


@pytest.mark.parametrize("case", range(5))
def test_overflow_and_rounding_raise_no_false_alarm(case):
    walk = learn(at_the_limits, random_problem(d=40), pick="any", case=case)
    assert len(walk.updates) > 10
    assert np.isfinite(walk.end).all()


@njit
def compiled_helper():
    return draw(0, 1)


@rule
def drawing(s, xx, t, *, case):
    if case == 0:
        return np.random.random() if s <= 0 else 0.0
    if case == 1:
        return random.random() if s <= 0 else 0.0
    # Only once, and with no effect that a comparison could see.
    return 1.0 + 0 * compiled_helper() if t == 555 else 1.0


@pytest.mark.parametrize("case", range(3))
def test_a_rule_that_draws_random_numbers_is_refused(case):
    with pytest.raises(PocketlineError, match=r"draws random numbers.*problem\.seed"):
        learn(drawing, random_problem(), pick="any", case=case)


def test_check_learner_refuses_random_numbers():
    with pytest.raises(PocketlineError, match="draws random numbers"):
        check_learner(drawing, case=0)


@pytest.mark.parametrize(
    "function",
    [
        lambda s, xx, t: np.random.default_rng(t).random(),
        lambda s, xx, t: GENERATOR.normal(),
        lambda s, xx, t: draw(0, 1, 3).sum(),
    ],
    ids=["new generator", "global generator", "array"],
)
def test_a_draw_that_numba_cannot_compile_is_refused_for_the_same_reason(function):
    with pytest.raises(PocketlineError, match="draws random numbers"):
        learn(rule(function), random_problem(), pick="any")
