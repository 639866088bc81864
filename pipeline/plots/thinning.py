"""Fewer points for a long curve or a crowded scatter plot, without losing its shape."""

import math

import numpy as np

_MOST_SCATTERED = 3000


def thin(values: np.ndarray, at_most: int) -> np.ndarray:
    """Return the positions to keep of a curve: both ends, and the extremes of each stretch."""
    if len(values) <= at_most:
        return np.arange(len(values))
    stretch_count = (at_most - 2) // 2
    length = math.ceil(len(values) / stretch_count)
    padding = -len(values) % length
    stretches = np.pad(values, (0, padding), "edge").reshape(-1, length)
    starts = length * np.arange(len(stretches))
    lowest = starts + stretches.argmin(axis=1)
    highest = starts + stretches.argmax(axis=1)
    return np.unique(np.concatenate([[0, len(values) - 1], lowest, highest]))


def thin_rows(rows: np.ndarray) -> np.ndarray:
    """Return evenly spaced rows, few enough for a scatter plot."""
    return rows[:: len(rows) // _MOST_SCATTERED + 1]
