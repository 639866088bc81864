"""A reference: scikit-learn's support vector machine with a Gaussian kernel."""

from typing import Annotated

import numpy as np
from annotated_types import Gt

from pipeline.learners.classes import Classes
from pipeline.parallel import by_blocks, parallel_map

FULL_BATCH = True


def fit(
    problem: Classes, *, C: Annotated[float, Gt(0)], gamma: Annotated[float, Gt(0)]
) -> dict[str, np.ndarray]:
    """`gamma` is in units of scikit-learn's "scale", 1 / (features × variance)."""
    from sklearn.svm import SVC

    X = problem.X[:, 1:]
    width = gamma / (X.shape[1] * float(X.var(dtype=float)) or 1.0)
    binary = problem.binary_problems()
    machines = parallel_map(
        lambda points: SVC(C=C, gamma=width, cache_size=500).fit(X[points.members], points.y),
        binary,
    )
    # The machines share most support vectors, so each kernel value is needed only once.
    supports = [points.members[m.support_] for points, m in zip(binary, machines, strict=True)]
    shared = np.unique(np.concatenate(supports))
    alpha = np.zeros((len(shared), len(machines)))
    for k, (support, machine) in enumerate(zip(supports, machines, strict=True)):
        alpha[np.searchsorted(shared, support), k] = machine.dual_coef_[0]
    bias = np.array([machine.intercept_[0] for machine in machines])
    return {"support": X[shared], "alpha": alpha, "bias": bias, "gamma": np.array(width)}


def signals(weights: dict[str, np.ndarray], X: np.ndarray) -> np.ndarray:
    centre = weights["support"].mean(axis=0, dtype=float)
    support = weights["support"] - centre
    lengths = (support**2).sum(axis=1)

    def block(rows: np.ndarray) -> np.ndarray:
        x = rows[:, 1:] - centre
        distances = (x**2).sum(axis=1)[:, None] + lengths - 2 * x @ support.T
        return np.exp(-weights["gamma"] * distances) @ weights["alpha"] + weights["bias"]

    return by_blocks(block, X)
