"""What is learned from rows, whether by a learner or a transform, and how it is stored."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from inspect import isroutine
from typing import Protocol

import numpy as np

from pipeline.errors import PocketlineError
from pipeline.storage.folders import Arrays


@dataclass(frozen=True)
class Fitted:
    apply: Callable[[np.ndarray], np.ndarray]
    arrays: Callable[[], Arrays]
    """All that it takes to make it again. Cross-validation never asks."""


class Estimator(Protocol):
    """scikit-learn's interface. A model has `predict`, and a transformer `transform`."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> object: ...
    def predict(self, X: np.ndarray) -> np.ndarray: ...
    def transform(self, X: np.ndarray) -> np.ndarray: ...
    def get_params(self) -> dict[str, object]: ...
    def set_params(self, **params: object) -> object: ...


def open_seeds(estimator: Estimator) -> list[str]:
    """Its `random_state`, and those of the estimators inside it, unless the user has set them."""
    params = estimator.get_params()
    return [key for key, value in params.items() if key.endswith("random_state") and value is None]


def fit_seeded(template: Estimator, X: np.ndarray, y: np.ndarray, seed: int) -> Estimator:
    from sklearn.base import clone

    estimator = clone(template)
    estimator.set_params(**dict.fromkeys(open_seeds(estimator), seed))
    estimator.fit(X, y)
    return estimator


def dump(estimator: Estimator) -> Arrays:
    from skops.io import dumps

    return {"skops": np.frombuffer(dumps(estimator), np.uint8)}


def load(arrays: Arrays, template: Estimator) -> Estimator:
    """It may hold what `template` does, and their libraries' classes; nothing else that can run."""
    from skops.io import get_untrusted_types, loads

    parts = [p if isroutine(p) else type(p) for p in (template, *template.get_params().values())]
    declared = {f"{part.__module__}.{part.__name__}" for part in parts}
    declared.add("scipy._lib.array_api_compat.numpy._aliases.asarray")  # a spline keeps it
    libraries = {"sklearn", "scipy", *(_library(part) for part in parts)} - {""}

    def is_trusted(name: str) -> bool:
        module, _, inner = name.rpartition(".")
        found = vars(sys.modules[module]).get(inner) if module in sys.modules else None
        return name in declared or (isinstance(found, type) and _library(found) in libraries)

    data = arrays["skops"].tobytes()
    names = get_untrusted_types(data=data)
    if strange := [name for name in names if not is_trusted(name)]:
        raise PocketlineError(
            f"The fitted estimator holds {strange[0]}, which conf/ does not declare, so it cannot "
            "be loaded safely. If it is yours, give it as an option, with a _target_ of its own."
        )
    return loads(data, trusted=names)


def _library(part: object) -> str:
    """The installed package that a class or function comes from, if any."""
    top = str(part.__module__).partition(".")[0]
    return top if "-packages" in (getattr(sys.modules.get(top), "__file__", "") or "") else ""
