"""Logistic regression: P(y = +1 | x) = θ(w·x), fitted by Newton's method.

It minimises Σ ln(1 + exp(−y·w·x)) + λ/2·‖w‖², the bias left out of the penalty, which is
scikit-learn's objective with C = 1/λ. Newton's steps need no learning rate and no scaling.

Abu-Mostafa, Magdon-Ismail and Lin, Learning from Data, 2012, section 3.3.
Boyd and Vandenberghe, Convex Optimization, 2004, section 9.5, for Newton's method.
"""

from dataclasses import replace
from typing import Annotated

import numpy as np
from annotated_types import Ge

from pipeline.learners.history import Steps
from pipeline.learners.problem import Problem
from pipeline.training import span
from pipeline.training.points import Points, with_bias

FULL_BATCH = True
ANYTIME = True
_TOLERANCE = 1e-13
"""Converged, once a step promises to lower the mean loss by less than this."""
_SMALLEST_STEP_SIZE = 1e-30


def probability(signal: np.ndarray) -> np.ndarray:
    """Return θ(s) = 1 / (1 + e⁻ˢ), without overflow."""
    return np.exp(-np.logaddexp(0, -signal))


def learn(problem: Problem, *, ridge: Annotated[float, Ge(0)]) -> Steps:
    """Return the weights after each of Newton's steps. `ridge` is λ."""
    points = problem.points
    if not span.is_wide(len(points), points.width):
        return _newton(points, ridge, problem.iterations)
    # Newton's steps are the same in any coordinates. The bias stays apart, as it has no penalty.
    coordinates, basis = span.in_span(points.shared_X[:, 1:])
    steps = _newton(Points.of(with_bias(coordinates), points.y), ridge, problem.iterations)
    weights = np.column_stack([steps.weights[:, 0], steps.weights[:, 1:] @ basis])
    return replace(steps, weights=weights)


def _newton(points: Points, ridge: float, iterations: int) -> Steps:
    X = points.shared_X
    y = points.y
    penalty = np.full(points.width, float(ridge))
    penalty[0] = 0

    w = np.zeros(points.width)
    margins = np.zeros(len(X))  # y·(w·x)
    path = [w]
    while True:
        p_wrong = probability(-margins)  # the probability that it gives to the other label
        gradient = penalty * w - (p_wrong * y) @ X
        step = _solve(_hessian(X, p_wrong, penalty), -gradient)
        decrement = -gradient @ step  # the square of Newton's decrement
        converged = bool(decrement < _TOLERANCE * len(X))
        if converged or len(path) > iterations:
            break

        # Backtracking: halve the step until it gains a quarter of what its slope promises.
        margin_step = y * (X @ step)
        loss = _loss(margins, w, penalty)
        size = 1.0
        while size > _SMALLEST_STEP_SIZE:
            new_loss = _loss(margins + size * margin_step, w + size * step, penalty)
            if not new_loss > loss - size * decrement / 4:
                break
            size /= 2
        if size <= _SMALLEST_STEP_SIZE:  # rounding hides any further gain
            converged = True
            break

        w = w + size * step
        margins = margins + size * margin_step
        path.append(w)
    return Steps(np.array(path), np.arange(len(path)), len(path) - 1, converged)


def _loss(margins: np.ndarray, w: np.ndarray, penalty: np.ndarray) -> float:
    return np.logaddexp(0, -margins).sum() + penalty @ w**2 / 2


def _hessian(X: np.ndarray, p_wrong: np.ndarray, penalty: np.ndarray) -> np.ndarray:
    """Return Xᵀ·diag(p·(1 − p))·X + diag(penalty)."""
    curvature = p_wrong * (1 - p_wrong)
    # Points far from the boundary add nothing to the curvature, and most of the cost.
    is_near = curvature >= 1e-7 * curvature.max()
    weighted = X[is_near] * np.sqrt(curvature[is_near])[:, None]
    return weighted.T @ weighted + np.diag(penalty)


def _solve(hessian: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Return H⁻¹·target.

    H is scaled to a unit diagonal and slightly damped, so repeated or constant columns do no harm.
    """
    scale = np.sqrt(hessian.diagonal())
    scale = np.where(scale > 0, scale, 1.0)
    scaled = hessian / np.outer(scale, scale) + 1e-12 * np.eye(len(scale))
    return np.linalg.solve(scaled, target / scale) / scale
