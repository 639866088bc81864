"""Logistic regression: P(y = +1 | x) = θ(w·x), fitted by Newton's method.

It minimises Σ ln(1 + exp(−y·w·x)) + λ/2·‖w‖², the bias left out of the penalty, which is
scikit-learn's objective with C = 1/λ. Newton's steps need no learning rate and no scaling.
"""

from typing import Annotated

import numpy as np
from annotated_types import Ge

from pipeline.learners.history import Steps
from pipeline.learners.problem import Problem

FULL_BATCH = True
ANYTIME = True
_TOLERANCE = 1e-13
"""Converged, once a step promises to lower the mean loss by less than this."""


def probability(signal: np.ndarray) -> np.ndarray:
    """θ(s) = 1 / (1 + e⁻ˢ), without overflow."""
    return np.exp(-np.logaddexp(0, -signal))


def learn(problem: Problem, *, ridge: Annotated[float, Ge(0)]) -> Steps:
    Z = problem.points.X * problem.points.y[:, None]
    penalty = np.full(Z.shape[1], float(ridge))
    penalty[0] = 0

    def loss(w: np.ndarray) -> float:
        return np.logaddexp(0, -Z @ w).sum() + penalty @ w**2 / 2

    path = [np.zeros(Z.shape[1])]
    while True:
        w = path[-1]
        doubt = probability(-Z @ w)
        gradient = penalty * w - doubt @ Z
        # Points far from the boundary add nothing to the curvature, and they are most of the cost.
        curvature = doubt * (1 - doubt)
        near = curvature >= 1e-7 * curvature.max()
        bent = Z[near] * np.sqrt(curvature[near])[:, None]
        step = _solve(bent.T @ bent + np.diag(penalty), -gradient)
        promise = -gradient @ step
        converged = bool(promise < _TOLERANCE * len(Z))
        if converged or len(path) > problem.iterations:
            break
        before, size = loss(w), 1.0
        while size > 1e-30 and loss(w + size * step) > before - size * promise / 4:
            size /= 2
        if size <= 1e-30:  # rounding hides any further gain
            converged = True
            break
        path.append(w + size * step)
    return Steps(np.array(path), np.arange(len(path)), len(path) - 1, converged)


def _solve(hessian: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Levelled and slightly damped, so that repeated or constant columns do no harm."""
    scale = np.sqrt(hessian.diagonal())
    scale = np.where(scale > 0, scale, 1.0)
    levelled = hessian / np.outer(scale, scale) + 1e-12 * np.eye(len(scale))
    return np.linalg.solve(levelled, target / scale) / scale
