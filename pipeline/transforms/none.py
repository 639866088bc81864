"""The features as they are."""

import numpy as np

LEARNS = False
IS_IDENTITY = True


def width(features: int) -> int:
    return features


def fit(X: np.ndarray, seed: int) -> dict[str, np.ndarray]:
    return {}


def apply(X: np.ndarray, arrays: dict[str, np.ndarray]) -> np.ndarray:
    return X


def terms(names: list[str], arrays: dict[str, np.ndarray]) -> list[str]:
    return names
