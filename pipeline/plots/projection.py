"""A plane in which to show a boundary that has more than two dimensions, without distorting it."""

import numpy as np

from pipeline.system.blocks import row_slices

_POWER_ITERATIONS = 20


def project_across(X: np.ndarray, w: np.ndarray) -> np.ndarray:
    """Return each row's place along the direction of most variance at right angles to w."""
    X = X - X.mean(axis=0)
    if w.any():
        for rows in row_slices(*X.shape):
            X[rows] -= np.outer(X[rows] @ w, w / (w @ w)).astype(X.dtype)
    squared_lengths = np.einsum("ij,ij->i", X, X)
    direction = X[squared_lengths.argmax()]
    for _ in range(_POWER_ITERATIONS):
        direction = (X @ _unit(direction)) @ X
    return X @ _unit(direction)


def _unit(vector: np.ndarray) -> np.ndarray:
    length = np.linalg.norm(vector)
    return vector / length if length else vector
