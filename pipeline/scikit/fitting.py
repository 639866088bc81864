"""Fitting a scikit-learn estimator with the run's seed."""

from typing import Protocol

import numpy as np


class Estimator(Protocol):
    """scikit-learn's interface. A model has `predict`, and a transformer `transform`."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> object: ...
    def predict(self, X: np.ndarray) -> np.ndarray: ...
    def transform(self, X: np.ndarray) -> np.ndarray: ...
    def get_params(self) -> dict[str, object]: ...
    def set_params(self, **params: object) -> object: ...


def unset_seeds(estimator: Estimator) -> list[str]:
    """Return the names of the `random_state`s, nested ones too, that the user has left unset."""
    params = estimator.get_params()
    return [key for key, value in params.items() if key.endswith("random_state") and value is None]


def fit_seeded(template: Estimator, X: np.ndarray, y: np.ndarray, seed: int) -> Estimator:
    """Return a fitted copy of `template`, with `seed` for each `random_state` that was unset."""
    from sklearn.base import clone

    estimator = clone(template)
    seeds = dict.fromkeys(unset_seeds(estimator), seed)
    estimator.set_params(**seeds)
    estimator.fit(X, y)
    return estimator
