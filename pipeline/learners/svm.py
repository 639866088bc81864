"""A reference: scikit-learn's support vector machine, one for each binary problem.

Its signal is Σ αₙ·K(xₙ, x) + bias, over the support vectors xₙ. Here α includes the sign of yₙ.

Cortes and Vapnik, "Support-vector networks", Machine Learning 20, 1995.
"""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Literal, NamedTuple

import numpy as np
from annotated_types import Gt, Interval

from pipeline.code.options import Options
from pipeline.storage.arrays import Arrays
from pipeline.system.blocks import by_blocks
from pipeline.system.threads import parallel_map
from pipeline.training.classes import MulticlassProblem
from pipeline.training.points import Points

FULL_BATCH = True
ITERATIVE = False
CACHE_MB = 500

Positive = Annotated[float, Gt(0)]


class _Machine(NamedTuple):
    """The solution of one binary problem."""

    support_rows: np.ndarray
    alpha: np.ndarray
    bias: float


def ignores(options: Options) -> list[str]:
    """Return the options that have no effect with the chosen kernel."""
    if options["kernel"] == "linear":
        return ["degree", "gamma", "width"]
    if options["kernel"] == "poly":
        return ["gamma"]
    return ["degree", "gamma"] if options["width"] else ["degree"]


def fit(
    problem: MulticlassProblem,
    *,
    C: Positive,
    kernel: Literal["gaussian", "poly", "linear"],
    gamma: Positive = 1,
    width: Positive | None = None,
    degree: Annotated[int, Interval(ge=1, le=30)] = 1,
) -> Arrays:
    """Return the support vectors, each machine's α and bias, and the kernel's constants.

    The kernels are exp(−γ‖x − x′‖²), (1 + γ·x·x′)^degree and x·x′, with γ = `width`.
    Without a width, γ is 1; or, for the Gaussian, `gamma` / (features × variance).
    """
    from sklearn.svm import SVC

    X = problem.X[:, 1:]
    constants: dict[str, float]
    if kernel == "gaussian":
        constants = {"gamma": width or gamma / _total_variance(X)}
    else:
        coef0 = 1.0 if kernel == "poly" else 0.0
        constants = {"gamma": width or 1.0, "degree": degree, "coef0": coef0}
    # The Gaussian keeps libsvm's own tolerance. With it, the others can be an error out.
    tolerance = 1e-3 if kernel == "gaussian" else 1e-5
    libsvm_kernel = "rbf" if kernel == "gaussian" else kernel

    def solve(points: Points) -> _Machine:
        svc = SVC(C=C, kernel=libsvm_kernel, tol=tolerance, cache_size=CACHE_MB, **constants)
        svc.fit(X[points.members], points.y)
        return _Machine(points.members[svc.support_], svc.dual_coef_[0], svc.intercept_[0])

    machines = parallel_map(solve, problem.binary_problems(), "machines")
    return _merge(machines, X) | {name: np.array(value) for name, value in constants.items()}


def _total_variance(X: np.ndarray) -> float:
    """Return features × variance, or 1 where that is 0."""
    total = X.shape[1] * float(X.var(dtype=float))
    return total if total else 1.0


def _merge(machines: list[_Machine], X: np.ndarray) -> Arrays:
    """Return one set of support vectors, with a column of α for each machine.

    The machines share most support vectors, so each kernel value is then needed only once.
    """
    rows = np.unique(np.concatenate([machine.support_rows for machine in machines]))
    alpha = np.zeros((len(rows), len(machines)))
    for column, machine in enumerate(machines):
        alpha[np.searchsorted(rows, machine.support_rows), column] = machine.alpha
    bias = np.array([machine.bias for machine in machines])
    return {"support": X[rows], "alpha": alpha, "bias": bias}


def restore(arrays: Arrays) -> Callable[[np.ndarray], np.ndarray]:
    """Return the function from rows, with x₀ = 1, to each machine's signal."""
    kernel = _polynomial_kernel(arrays) if "degree" in arrays else _gaussian_kernel(arrays)

    def signals(rows: np.ndarray) -> np.ndarray:
        return kernel(rows[:, 1:]) @ arrays["alpha"] + arrays["bias"]

    return partial(by_blocks, signals)


def _polynomial_kernel(arrays: Arrays) -> Callable[[np.ndarray], np.ndarray]:
    """Return the function from rows to their kernel with each support vector; linear included."""
    support = arrays["support"].astype(float)

    def kernel(X: np.ndarray) -> np.ndarray:
        products = arrays["gamma"] * X.astype(float) @ support.T
        return (arrays["coef0"] + products) ** int(arrays["degree"])

    return kernel


def _gaussian_kernel(arrays: Arrays) -> Callable[[np.ndarray], np.ndarray]:
    """Return the function from rows to their kernel with each support vector."""
    # Distances lose less to rounding near the origin.
    centre = arrays["support"].mean(axis=0, dtype=float)
    support = arrays["support"] - centre
    support_squares = (support**2).sum(axis=1)

    def kernel(X: np.ndarray) -> np.ndarray:
        X = X - centre
        squared_distances = (X**2).sum(axis=1)[:, None] + support_squares - 2 * X @ support.T
        return np.exp(-arrays["gamma"] * squared_distances)

    return kernel


def figures(arrays: Arrays) -> dict[str, float]:
    """Return what else to log of the fitted model."""
    return {"support_vectors": len(arrays["support"])}
