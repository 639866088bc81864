"""A reference: scikit-learn's support vector machine, one for each binary problem."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Literal

import numpy as np
from annotated_types import Gt, Interval

from pipeline.code.options import Options
from pipeline.storage.folders import Arrays
from pipeline.system.parallel import by_blocks, parallel_map
from pipeline.training.classes import Classes

FULL_BATCH = True
ITERATIVE = False
CACHE_MB = 500

Positive = Annotated[float, Gt(0)]


def ignores(options: Options) -> list[str]:
    if options["kernel"] == "gaussian":
        return ["degree", "gamma"] if options["width"] else ["degree"]
    return ["gamma"] if options["kernel"] == "poly" else ["degree", "gamma", "width"]


def fit(
    problem: Classes,
    *,
    C: Positive,
    kernel: Literal["gaussian", "poly", "linear"],
    gamma: Positive = 1,
    width: Positive | None = None,
    degree: Annotated[int, Interval(ge=1, le=30)] = 1,
) -> Arrays:
    """The kernels are exp(−γ‖x − x′‖²), (1 + γ·x·x′)^degree and x·x′, with γ = `width`.

    Without a width, γ is 1; or, for the Gaussian, `gamma` / (features × variance).
    """
    from sklearn.svm import SVC

    X = problem.X[:, 1:]
    if kernel == "gaussian":
        width = width or gamma / (X.shape[1] * float(X.var(dtype=float)) or 1.0)
    shape = {"gamma": width or 1.0, "degree": degree, "coef0": float(kernel == "poly")}
    # The Gaussian keeps libsvm's own tolerance. With it, the others can be an error out.
    solver = {"cache_size": CACHE_MB, "tol": 1e-3 if kernel == "gaussian" else 1e-5}
    machine = partial(SVC, C=C, kernel=kernel.replace("gaussian", "rbf"), **shape, **solver)
    binary = problem.binary_problems()
    machines = parallel_map(
        lambda points: machine().fit(X[points.members], points.y), binary, "machines"
    )
    # The machines share most support vectors, so each kernel value is needed only once.
    supports = [points.members[m.support_] for points, m in zip(binary, machines, strict=True)]
    shared = np.unique(np.concatenate(supports))
    alpha = np.zeros((len(shared), len(machines)))
    for k, (support, fitted) in enumerate(zip(supports, machines, strict=True)):
        alpha[np.searchsorted(shared, support), k] = fitted.dual_coef_[0]
    bias = np.array([fitted.intercept_[0] for fitted in machines])
    kept = ["gamma"] if kernel == "gaussian" else shape
    return {"support": X[shared], "alpha": alpha, "bias": bias} | {
        k: np.array(shape[k]) for k in kept
    }


def restore(arrays: Arrays) -> Callable[[np.ndarray], np.ndarray]:
    gaussian, gamma = "degree" not in arrays, arrays["gamma"]
    # Distances lose less to rounding near the origin.
    centre = arrays["support"].mean(axis=0, dtype=float) * gaussian
    support = arrays["support"] - centre
    lengths = (support**2).sum(axis=1)

    def signals(rows: np.ndarray) -> np.ndarray:
        x = rows[:, 1:] - centre
        if gaussian:
            K = np.exp(-gamma * ((x**2).sum(axis=1)[:, None] + lengths - 2 * x @ support.T))
        else:
            K = (arrays["coef0"] + gamma * x @ support.T) ** int(arrays["degree"])
        return K @ arrays["alpha"] + arrays["bias"]

    return partial(by_blocks, signals)


def figures(arrays: Arrays) -> dict[str, float]:
    return {"support_vectors": len(arrays["support"])}
