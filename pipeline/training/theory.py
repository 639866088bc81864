"""What can be said about E_out, and about the training set, without training."""

import math

import numpy as np

from pipeline.training.points import Points

DELTA = 0.05
_Z = 1.959963984540054
"""The normal quantile that leaves DELTA in the two tails."""


def vc_slack(n: int, vc_dimension: int, delta: float = DELTA) -> float:
    """Return √(8/N · ln(4((2N)^d + 1)/δ)). With probability 1 − δ, E_out ≤ E_in + this."""
    log_growth = np.logaddexp(vc_dimension * math.log(2 * n), 0)
    return math.sqrt(8 / n * (math.log(4 / delta) + log_growth))


def wilson_interval(rate: float, n: int) -> tuple[float, float]:
    """Return the ends of the 95% interval for an error rate that was measured on n points."""
    centre = (rate + _Z**2 / (2 * n)) / (1 + _Z**2 / n)
    half_width = _Z * math.sqrt(rate * (1 - rate) / n + (_Z / (2 * n)) ** 2) / (1 + _Z**2 / n)
    low = centre - half_width if rate > 0 else 0.0
    high = centre + half_width if rate < 1 else 1.0
    return low, high


def is_separable(points: Points) -> bool:
    """Return whether some w has y·(w·x) ≥ 1 at every point, which is when PLA can stop.

    It solves the dual linear program, which is always solvable: give the points weights, up to 1 in
    all, under which their y·x cancel. Either that can be done in full, or no weight at all can be
    placed and a w exists.
    """
    from scipy.optimize import linprog

    Z = points.X * points.y[:, None]
    Z /= np.maximum(np.abs(Z).max(axis=0), 1e-300)
    n = len(Z)
    answer = linprog(
        c=-np.ones(n), A_ub=np.ones((1, n)), b_ub=[1], A_eq=Z.T, b_eq=np.zeros(points.width)
    )
    if not answer.success:
        raise ArithmeticError(f"the separability program was not solved: {answer.message}")
    weight_placed = -answer.fun
    return bool(weight_placed < 0.5)
