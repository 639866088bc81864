"""The features as they are."""

import numpy as np

LEARNS = False
IS_IDENTITY = True


def width(features: int) -> int:
    """Return the number of columns that it makes."""
    return features


def fit(X: np.ndarray, seed: int) -> dict[str, np.ndarray]:
    """Return no arrays, as there is nothing to fit."""
    return {}


def apply(X: np.ndarray, arrays: dict[str, np.ndarray]) -> np.ndarray:
    """Return X."""
    return X


def terms(names: list[str], arrays: dict[str, np.ndarray]) -> list[str]:
    """Return the features' own names."""
    return names
