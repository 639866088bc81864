"""Fewer points for a long curve, without losing its shape."""

import numpy as np

MOST_DRAWN = 3000
"""Rows in a scatter plot."""


def thin(values: np.ndarray, at_most: int) -> np.ndarray:
    """Positions to keep: the first, the last, and the lowest and highest of each stretch."""
    if len(values) <= at_most:
        return np.arange(len(values))
    size = -(-len(values) // ((at_most - 2) // 2))
    stretches = np.pad(values, (0, -len(values) % size), "edge").reshape(-1, size)
    starts = size * np.arange(len(stretches))
    extremes = [starts + stretches.argmin(axis=1), starts + stretches.argmax(axis=1)]
    return np.unique(np.concatenate([[0, len(values) - 1], *extremes]))
