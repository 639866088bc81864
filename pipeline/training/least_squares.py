"""Solving least squares without losing precision."""

import numpy as np

from pipeline.training import span
from pipeline.training.points import Points

CLEAR = 1e-9
"""A λ above this share of the trace of XᵀX stands clear of its rounding."""


def least_squares(points: Points, *, ridge: float) -> np.ndarray:
    """The w that minimises ‖Xw − y‖² + λ‖w‖²; the shortest one, if there are many."""
    d = points.width
    if ridge > 0 and span.is_wide(len(points), d):
        Z, V = span.in_span(points.shared_X)
        return least_squares(Points.of(Z, points.y), ridge=ridge) @ V
    if ridge > 0:
        gram, moments = points.normal_equations
        # XᵀX squares the condition number. That is safe while λ is not tiny.
        if ridge > CLEAR * gram.trace():
            return np.linalg.solve(gram + ridge * np.eye(d), moments)
    X, y = points.X, points.y
    if ridge > 0:
        X, y = np.vstack([X, np.sqrt(ridge) * np.eye(d)]), np.append(y, np.zeros(d))
    if (scale := levelling(X)) is not None:
        return np.linalg.lstsq(X / scale, y)[0] / scale
    return np.linalg.lstsq(X, y)[0]


def levelling(X: np.ndarray) -> np.ndarray | None:
    """Beside a salary cubed, an age looks like rounding error. Such columns are divided by this."""
    scale = np.linalg.norm(X, axis=0)
    scale[scale == 0] = 1
    return scale if scale.max() > 1e6 * scale.min() else None
