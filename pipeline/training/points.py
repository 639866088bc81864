"""Labelled points, in the forms that learners and kernels want them."""

from dataclasses import dataclass

import numpy as np

from pipeline.system.parallel import cached_property
from pipeline.training import counting_loops as kernels


def with_bias(X: np.ndarray) -> np.ndarray:
    """X with x₀ = 1 in front of every row."""
    Z = np.empty((len(X), X.shape[1] + 1), X.dtype)
    Z[:, 0] = 1
    for columns in [slice(None)] if X.shape[1] > 4 else range(X.shape[1]):  # short rows copy slowly
        Z[:, 1:][:, columns] = X[:, columns]
    return Z


@dataclass(frozen=True, eq=False)
class Points:
    """The rows `pool[members]`, with labels y = ±1. The pool is shared, never copied whole."""

    pool: np.ndarray
    members: np.ndarray
    y: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray, y: np.ndarray) -> "Points":
        """All rows of X, whose first column is x₀ = 1."""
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
        return self.pool if len(self) == len(self.pool) and self.pool.dtype == float else self.X

    @cached_property
    def plane(self) -> np.ndarray:
        """y·x for two features, in the kernels' tiles."""
        size = (len(self) + -len(self) % kernels.TILE) * kernels.PLANE
        # Starting on a cache line, so that no vector load straddles two.
        memory = np.empty(size + 8)
        tiles = memory[-memory.ctypes.data % 64 // 8 :][:size]
        tiles = tiles.reshape(-1, kernels.PLANE, kernels.TILE)
        kernels.tile(self.pool, self.members, self.y, tiles)
        return tiles

    @cached_property
    def squared_lengths(self) -> np.ndarray:
        return kernels.squared_lengths(self.pool, self.members)

    @cached_property
    def normal_equations(self) -> tuple[np.ndarray, np.ndarray]:
        """XᵀX and Xᵀy, which every weight decay on these points shares."""
        X = self.shared_X
        return X.T @ X, X.T @ self.y

    @cached_property
    def principal_axes(self) -> tuple[np.ndarray, np.ndarray]:
        """U and the singular values of X = U·S·Vᵀ."""
        return np.linalg.svd(self.shared_X, full_matrices=False)[:2]

    @cached_property
    def directions(self) -> np.ndarray:
        """y·x at unit length, in single precision."""
        return kernels.directions(self.pool, self.members, self.y)[0]
