"""Logistic regression: P(y = +1 | x) = θ(w·x), fitted by Newton's method.

It minimises Σ ln(1 + exp(−y·w·x)) + λ/2·‖w‖², the bias left out of the penalty, which is
scikit-learn's objective with C = 1/λ. Newton's steps need no learning rate and no scaling.
"""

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


def probability(signal: np.ndarray) -> np.ndarray:
    """θ(s) = 1 / (1 + e⁻ˢ), without overflow."""
    return np.exp(-np.logaddexp(0, -signal))


def learn(problem: Problem, *, ridge: Annotated[float, Ge(0)]) -> Steps:
    points = problem.points
    if not span.is_wide(len(points), points.width):
        return _newton(problem, ridge)
    # Newton's steps are the same in any coordinates. The bias stays apart, as it has no penalty.
    Z, V = span.in_span(points.shared_X[:, 1:])
    turned = Problem(Points.of(with_bias(Z), points.y), problem.iterations, problem.seed)
    path = _newton(turned, ridge)
    weights = np.column_stack([path.weights[:, 0], path.weights[:, 1:] @ V])
    return Steps(weights, path.changes, path.iterations, path.converged)


def _newton(problem: Problem, ridge: float) -> Steps:
    X, y = problem.points.shared_X, problem.points.y
    penalty = np.full(X.shape[1], float(ridge))
    penalty[0] = 0

    def loss(margins: np.ndarray, w: np.ndarray) -> float:
        return np.logaddexp(0, -margins).sum() + penalty @ w**2 / 2

    path = [np.zeros(X.shape[1])]
    margins = np.zeros(len(X))
    while True:
        w = path[-1]
        wrong = probability(-margins)  # the probability that it gives to the other label
        gradient = penalty * w - (wrong * y) @ X
        curvature = wrong * (1 - wrong)
        # Points far from the boundary add nothing to the curvature, and most of the cost.
        near = curvature >= 1e-7 * curvature.max()
        bent = X[near] * np.sqrt(curvature[near])[:, None]
        hessian = bent.T @ bent + np.diag(penalty)
        step = _solve(hessian, -gradient[:, None])[:, 0]
        promise = -gradient @ step
        converged = bool(promise < _TOLERANCE * len(X))
        if converged or len(path) > problem.iterations:
            break
        before, size, along = loss(margins, w), 1.0, y * (X @ step)
        while (
            size > 1e-30
            and loss(margins + size * along, w + size * step) > before - size * promise / 4
        ):
            size /= 2
        if size <= 1e-30:  # rounding hides any further gain
            converged = True
            break
        path.append(w + size * step)
        margins = margins + size * along
    return Steps(np.array(path), np.arange(len(path)), len(path) - 1, converged)


def _solve(hessian: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Levelled and slightly damped, so that repeated or constant columns do no harm."""
    scale = np.sqrt(hessian.diagonal())[:, None]
    scale = np.where(scale > 0, scale, 1.0)
    levelled = hessian / (scale * scale.T) + 1e-12 * np.eye(len(scale))
    return np.linalg.solve(levelled, targets / scale) / scale
