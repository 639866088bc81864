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
        # XᵀX squares the condition number. That is safe while λ stands clear of its rounding.
        if ridge > 1e-9 * gram.trace():
            return np.linalg.solve(gram + ridge * np.eye(d), moments)
    X, y = points.X, points.y
    if ridge > 0:
        X, y = np.vstack([X, np.sqrt(ridge) * np.eye(d)]), np.append(y, np.zeros(d))
    # Beside a salary cubed, an age looks like rounding error, so such columns are levelled first.
    scale = np.linalg.norm(X, axis=0)
    scale[scale == 0] = 1
    if scale.max() > 1e6 * scale.min():
        return np.linalg.lstsq(X / scale, y)[0] / scale
    return np.linalg.lstsq(X, y)[0]
