"""Linear regression with weight decay: w = (XᵀX + λI)⁻¹Xᵀy, the bias included.

Abu-Mostafa, Magdon-Ismail and Lin, Learning from Data, 2012, sections 3.2 and 4.2.
"""

from typing import Annotated

import numpy as np
from annotated_types import Ge

from pipeline.learners.history import Steps
from pipeline.learners.problem import Problem
from pipeline.training.least_squares import SMALLEST_SAFE_RIDGE, column_scales, least_squares

FULL_BATCH = True
ITERATIVE = False
FITS_REAL_TARGETS = True


def learn(problem: Problem, *, ridge: Annotated[float, Ge(0)]) -> Steps:
    """Solve for w at once. `ridge` is λ."""
    return Steps.solved(least_squares(problem.points, ridge=ridge))


def leave_one_out(problem: Problem, *, ridge: float) -> np.ndarray:
    """Return each point's signal had it been left out; NaN where rounding could spoil that.

    With the hat matrix H, which makes ŷ = Hy, point n would get yₙ − (yₙ − ŷₙ) / (1 − Hₙₙ).
    With X = U·S·Vᵀ, H is U·diag(shrinkage)·Uᵀ, where the shrinkage is s² / (s² + λ).
    """
    points = problem.points
    y = points.y
    U, s = points.principal_axes
    smallest_divisor = 1e-6
    if ridge > 0:
        is_precise = ridge > SMALLEST_SAFE_RIDGE * (s @ s)
        shrinkage = s**2 / (s**2 + ridge)
    else:
        is_precise = column_scales(points.shared_X) is None
        # To `lstsq`, a singular value below the cutoff is rounding error.
        cutoff = np.finfo(float).eps * max(len(points), points.width) * s[0]
        shrinkage = np.where(s > cutoff, 1.0, 0.0)
        # Leaving a point out must not take another one below it.
        smallest_divisor = max(smallest_divisor, 10 * cutoff / s[s > cutoff][-1])
    if not is_precise:
        return np.full(len(y), np.nan)

    residuals = y - U @ (shrinkage * (y @ U))
    divisors = 1 - U**2 @ shrinkage
    signals = y - residuals / np.where(divisors > smallest_divisor, divisors, np.nan)
    has_clear_sign = abs(signals) > 1e-9 * abs(y).max()
    return np.where(has_clear_sign, signals, np.nan)
