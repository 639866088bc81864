"""Few rows of many features, in coordinates of their own.

Weights at right angles to every row change no signal and add to ‖w‖², so the best have no part
there. N rows span at most N directions, and a solver that works in those needs N × N numbers where
it would need d × d.
"""

from typing import NamedTuple

import numpy as np


class Span(NamedTuple):
    """X = coordinates @ basis. Weights v for the coordinates are the weights v @ basis for X."""

    coordinates: np.ndarray
    basis: np.ndarray
    """Orthonormal rows."""


def is_wide(rows: int, width: int) -> bool:
    """Return whether a d × d matrix would be large, and well beyond the size of the rows."""
    return width > max(2048, 2 * rows)


def in_span(X: np.ndarray) -> Span:
    """Return the rows of X in a basis of the space that they span."""
    U, singular_values, V = np.linalg.svd(X, full_matrices=False)
    # A direction that is only rounding error would pass for a feature.
    cutoff = singular_values[0] * max(X.shape) * np.finfo(float).eps
    rank = np.count_nonzero(singular_values > cutoff)
    return Span(coordinates=U[:, :rank] * singular_values[:rank], basis=V[:rank])
