"""`Points`: the labelled rows of one binary problem, in the forms that learners want them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pipeline.system.caching import cached_property
from pipeline.training.loops import two_features, vectors


class NormalEquations(NamedTuple):
    gram: np.ndarray
    """XᵀX."""
    moments: np.ndarray
    """Xᵀy."""


class PrincipalAxes(NamedTuple):
    """Of X = U·S·Vᵀ."""

    U: np.ndarray
    singular_values: np.ndarray


def with_bias(X: np.ndarray) -> np.ndarray:
    """Return X with x₀ = 1 in front of every row."""
    features = X.shape[1]
    Z = np.empty((len(X), features + 1), X.dtype)
    Z[:, 0] = 1
    if features > 4:
        Z[:, 1:] = X
    else:  # NumPy copies short rows slowly
        for column in range(features):
            Z[:, column + 1] = X[:, column]
    return Z


@dataclass(frozen=True, eq=False)
class Points:
    """The rows `pool[members]`, with labels y = ±1. The pool is shared, never copied whole."""

    pool: np.ndarray
    members: np.ndarray
    y: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray, y: np.ndarray) -> "Points":
        """Return all the rows of X, whose first column is x₀ = 1."""
        return cls(np.ascontiguousarray(X), np.arange(len(y)), np.asarray(y, float))

    def __len__(self) -> int:
        return len(self.y)

    @property
    def width(self) -> int:
        """The number of weights: one for each feature, and the bias."""
        return self.pool.shape[1]

    @property
    def X(self) -> np.ndarray:
        """A copy of the points in double precision, one a row."""
        return self.pool[self.members].astype(float, copy=False)

    @property
    def shared_X(self) -> np.ndarray:
        """X, to be read only: it is the pool itself, where that is what X would hold."""
        is_whole_pool = len(self) == len(self.pool) and self.pool.dtype == float
        return self.pool if is_whole_pool else self.X

    @cached_property
    def tiles(self) -> np.ndarray:
        """y·x, laid out for `loops/two_features.py`."""
        return two_features.tiles_of(self.pool, self.members, self.y)

    @cached_property
    def squared_lengths(self) -> np.ndarray:
        return vectors.squared_lengths(self.pool, self.members)

    @cached_property
    def directions(self) -> np.ndarray:
        """y·x at unit length, in single precision."""
        return vectors.directions(self.pool, self.members, self.y)

    @cached_property
    def normal_equations(self) -> NormalEquations:
        """Every weight decay on these points shares them."""
        X = self.shared_X
        return NormalEquations(gram=X.T @ X, moments=X.T @ self.y)

    @cached_property
    def principal_axes(self) -> PrincipalAxes:
        U, singular_values, _ = np.linalg.svd(self.shared_X, full_matrices=False)
        return PrincipalAxes(U, singular_values)
