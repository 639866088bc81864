"""Linear regression with weight decay: w = (XᵀX + λI)⁻¹Xᵀy, the bias included."""

from typing import Annotated

import numpy as np
from annotated_types import Ge

from pipeline.learners import span
from pipeline.learners.history import Steps
from pipeline.learners.points import Points
from pipeline.learners.problem import Problem

FULL_BATCH = True
ITERATIVE = False
FITS_REAL_TARGETS = True
working_memory = span.working_memory
_CLEAR = 1e-9
"""A λ above this share of the trace of XᵀX stands clear of its rounding."""


def learn(problem: Problem, *, ridge: Annotated[float, Ge(0)]) -> Steps:
    return Steps.solved(least_squares(problem.points, ridge=ridge))


def least_squares(points: Points, *, ridge: float) -> np.ndarray:
    """The w that minimises ‖Xw − y‖² + λ‖w‖²; the shortest one, if there are many."""
    d = points.width
    if ridge > 0 and span.is_wide(len(points), d):
        Z, V = span.in_span(points.shared_X)
        return least_squares(Points.of(Z, points.y), ridge=ridge) @ V
    if ridge > 0:
        gram, moments = points.normal_equations
        # XᵀX squares the condition number. That is safe while λ is not tiny.
        if ridge > _CLEAR * gram.trace():
            return np.linalg.solve(gram + ridge * np.eye(d), moments)
    X, y = points.X, points.y
    if ridge > 0:
        X, y = np.vstack([X, np.sqrt(ridge) * np.eye(d)]), np.append(y, np.zeros(d))
    if (scale := _levelling(X)) is not None:
        return np.linalg.lstsq(X / scale, y)[0] / scale
    return np.linalg.lstsq(X, y)[0]


def leave_one_out(problem: Problem, *, ridge: float) -> np.ndarray:
    """With the hat matrix H, which makes ŷ = Hy, point n would get (ŷₙ − Hₙₙ·yₙ) / (1 − Hₙₙ)."""
    points = problem.points
    (U, s), y = points.principal_axes, points.y
    if ridge > 0:
        shrink, least, is_sound = s**2 / (s**2 + ridge), 1e-6, ridge > _CLEAR * (s @ s)
    else:
        # A direction below this is rounding error to `lstsq`. None may sink there without a point.
        cutoff = np.finfo(float).eps * max(len(points), points.width) * s[0]
        shrink, least = np.where(s > cutoff, 1.0, 0.0), max(1e-6, 10 * cutoff / s[s > cutoff][-1])
        is_sound = _levelling(points.shared_X) is None
    if not is_sound:
        return np.full(len(y), np.nan)
    free = 1 - U**2 @ shrink
    signals = y - (y - U @ (shrink * (y @ U))) / np.where(free > least, free, np.nan)
    return np.where(abs(signals) > 1e-9 * abs(y).max(), signals, np.nan)


def _levelling(X: np.ndarray) -> np.ndarray | None:
    """Beside a salary cubed, an age looks like rounding error. Such columns are divided by this."""
    scale = np.linalg.norm(X, axis=0)
    scale[scale == 0] = 1
    return scale if scale.max() > 1e6 * scale.min() else None
