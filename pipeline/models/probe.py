"""A few made-up rows that a model stores, to notice when its code no longer does what it did."""

import numpy as np

PROBE_ROWS = 8


def probe_rows(train: np.ndarray) -> np.ndarray:
    """Return rows that are like the training rows but are nobody's: each is a median of three."""
    positions = np.random.default_rng(0).integers(len(train), size=(3, PROBE_ROWS))
    return np.median(train[positions], axis=0).astype(np.float32)


def features_agree(now: np.ndarray, then: np.ndarray) -> bool:
    """Return whether prepared rows are what they were, but for another machine's rounding."""
    tolerance = 1e-4 * np.abs(np.nan_to_num(then)).max(axis=0) + 1e-6
    return now.shape == then.shape and np.allclose(now, then, 0, tolerance, equal_nan=True)


def signals_agree(now: np.ndarray, then: np.ndarray) -> bool:
    """Return whether signals are what they were, but for a GPU's rounding."""
    return now.shape == then.shape and np.allclose(now, then, 0, 0.02 * np.abs(then).max())
