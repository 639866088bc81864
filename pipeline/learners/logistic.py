"""Logistic regression: P(y = +1 | x) = θ(w·x), fitted by Newton's method.

It minimises Σ ln(1 + exp(−y·w·x)) + λ/2·‖w‖², the bias left out of the penalty, which is
scikit-learn's objective with C = 1/λ. Newton's steps need no learning rate and no scaling.
"""

from typing import Annotated

import numpy as np
from annotated_types import Ge
from numba import njit

from pipeline.learners import span
from pipeline.learners.history import Steps
from pipeline.learners.points import Points, with_bias
from pipeline.learners.problem import Problem

FULL_BATCH = True
ANYTIME = True
working_memory = span.working_memory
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
    # With a penalty there is one optimum, so another fold's answer and curvature only save time.
    hints = problem.hints if ridge > 0 else None
    key = ("logistic", ridge, X.shape[1])
    nearest = (hints or {}).get(("logistic", X.shape[1]), [np.zeros(X.shape[1])])
    w, *inverse = (hints or {}).get(key, nearest)

    def loss(margins: np.ndarray, w: np.ndarray) -> float:
        return np.logaddexp(0, -margins).sum() + penalty @ w**2 / 2

    path, margins = [w], y * (X @ w)
    while True:
        w, doubt = path[-1], probability(-margins)
        gradient = penalty * w - (doubt * y) @ X
        curvature = doubt * (1 - doubt)
        step = None
        if inverse:
            step = _refine(problem.points.single, curvature, penalty, -gradient, inverse[0])
        if step is None:
            # Points far from the boundary add nothing to the curvature, and most of the cost.
            near = curvature >= 1e-7 * curvature.max()
            bent = X[near] * np.sqrt(curvature[near])[:, None]
            hessian = bent.T @ bent + np.diag(penalty)
            inverse = [] if hints is None else [_solve(hessian, np.eye(len(w)))]
            step = inverse[0] @ -gradient if inverse else _solve(hessian, -gradient[:, None])[:, 0]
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
    if hints is not None:
        hints[key] = hints["logistic", X.shape[1]] = (path[-1], *inverse)
    return Steps(np.array(path), np.arange(len(path)), len(path) - 1, converged)


def _solve(hessian: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Levelled and slightly damped, so that repeated or constant columns do no harm."""
    scale = np.sqrt(hessian.diagonal())[:, None]
    scale = np.where(scale > 0, scale, 1.0)
    levelled = hessian / (scale * scale.T) + 1e-12 * np.eye(len(scale))
    return np.linalg.solve(levelled, targets / scale) / scale


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")
def _refine(
    X: np.ndarray,
    curvature: np.ndarray,
    penalty: np.ndarray,
    target: np.ndarray,
    inverse: np.ndarray,
) -> np.ndarray | None:
    """Newton's step by conjugate gradients, guided by the inverse of a Hessian that is near.

    None if that is not near enough to be quick. A step need not be exact, so X is single.
    """
    near = np.flatnonzero(curvature >= 1e-5 * curvature.max())
    step, residual = np.zeros(len(target)), target.copy()
    direction = inverse @ residual
    first = size = residual @ direction
    for _ in range(25):
        if size <= 1e-3 * first:
            return step
        rough, bent = direction.astype(np.float32), np.zeros(len(step), np.float32)
        for i in near:
            along = np.float32(0)
            for j in range(len(step)):
                along += X[i, j] * rough[j]
            along *= np.float32(curvature[i])
            for j in range(len(step)):
                bent[j] += along * X[i, j]
        product = bent + penalty * direction
        length = size / (direction @ product)
        if not 0 < length < np.inf:
            return None
        step += length * direction
        residual -= length * product
        guided = inverse @ residual
        size, last = residual @ guided, size
        direction = guided + size / last * direction
    return None
