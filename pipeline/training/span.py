"""Few rows of many features, in coordinates of their own.

Weights at right angles to every row change no signal and add to ‖w‖², so the best have no part
there. N rows span at most N directions, and a solver that works in those needs N × N numbers where
it would need d × d.
"""

import numpy as np


def is_wide(rows: int, width: int) -> bool:
    """Whether a d × d matrix would be large, and well beyond the size of the rows themselves."""
    return width > max(2048, 2 * rows)


def in_span(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Z and orthonormal rows V with X = Z·V. Weights v for Z are the weights v·V for X."""
    U, lengths, V = np.linalg.svd(X, full_matrices=False)
    # A direction that is only rounding error would pass for a feature.
    rank = np.count_nonzero(lengths > lengths[0] * max(X.shape) * np.finfo(float).eps)
    return U[:, :rank] * lengths[:rank], V[:rank]
