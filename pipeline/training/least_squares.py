"""Solving least squares without losing precision."""

import numpy as np

from pipeline.training import span
from pipeline.training.points import Points

SMALLEST_SAFE_RIDGE = 1e-9
"""A λ above this share of the trace of XᵀX stands clear of that matrix's rounding errors."""


def least_squares(points: Points, *, ridge: float) -> np.ndarray:
    """Return the w that minimises ‖Xw − y‖² + λ‖w‖²; the shortest one, if there are many."""
    if ridge <= 0:
        return _solve_by_svd(points.X, points.y)
    d = points.width
    if span.is_wide(len(points), d):
        coordinates, basis = span.in_span(points.shared_X)
        return least_squares(Points.of(coordinates, points.y), ridge=ridge) @ basis
    gram, moments = points.normal_equations
    # XᵀX squares the condition number. That is safe while λ is not tiny.
    if ridge > SMALLEST_SAFE_RIDGE * gram.trace():
        return np.linalg.solve(gram + ridge * np.eye(d), moments)
    # The penalty is the squared error on d more rows, √λ·I, whose targets are 0.
    X = np.vstack([points.X, np.sqrt(ridge) * np.eye(d)])
    return _solve_by_svd(X, np.append(points.y, np.zeros(d)))


def _solve_by_svd(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    scales = column_scales(X)
    if scales is None:
        return np.linalg.lstsq(X, y)[0]
    return np.linalg.lstsq(X / scales, y)[0] / scales


def column_scales(X: np.ndarray) -> np.ndarray | None:
    """Return the columns' lengths if they differ hugely, to divide them by; otherwise None.

    Beside a salary cubed, an age would look like rounding error.
    """
    lengths = np.linalg.norm(X, axis=0)
    lengths[lengths == 0] = 1
    return lengths if lengths.max() > 1e6 * lengths.min() else None
