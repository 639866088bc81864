"""Linear regression with weight decay: w = (XᵀX + λI)⁻¹Xᵀy, the bias included."""

from typing import Annotated

import numpy as np
from annotated_types import Ge

from pipeline.learners.history import Steps
from pipeline.learners.problem import Problem
from pipeline.training.least_squares import CLEAR, least_squares, levelling

FULL_BATCH = True
ITERATIVE = False
FITS_REAL_TARGETS = True


def learn(problem: Problem, *, ridge: Annotated[float, Ge(0)]) -> Steps:
    return Steps.solved(least_squares(problem.points, ridge=ridge))


def leave_one_out(problem: Problem, *, ridge: float) -> np.ndarray:
    """With the hat matrix H, which makes ŷ = Hy, point n would get (ŷₙ − Hₙₙ·yₙ) / (1 − Hₙₙ)."""
    points = problem.points
    (U, s), y = points.principal_axes, points.y
    if ridge > 0:
        shrink, least, is_sound = s**2 / (s**2 + ridge), 1e-6, ridge > CLEAR * (s @ s)
    else:
        # A direction below this is rounding error to `lstsq`. None may sink there without a point.
        cutoff = np.finfo(float).eps * max(len(points), points.width) * s[0]
        shrink, least = np.where(s > cutoff, 1.0, 0.0), max(1e-6, 10 * cutoff / s[s > cutoff][-1])
        is_sound = levelling(points.shared_X) is None
    if not is_sound:
        return np.full(len(y), np.nan)
    free = 1 - U**2 @ shrink
    signals = y - (y - U @ (shrink * (y @ U))) / np.where(free > least, free, np.nan)
    return np.where(abs(signals) > 1e-9 * abs(y).max(), signals, np.nan)
