"""Random Fourier features (Rahimi and Recht, 2007): z·z′ ≈ exp(−γ‖x − x′‖² / total variance)."""

from typing import Annotated

import numpy as np
from annotated_types import Ge, Gt

RANDOM = True


def width(features: int, *, components: int, gamma: float) -> int:
    """Return the number of columns that it makes."""
    return components


def fit(
    X: np.ndarray, seed: int, *, components: Annotated[int, Ge(1)], gamma: Annotated[float, Gt(0)]
) -> dict[str, np.ndarray]:
    """Draw a wave vector and a phase for each component."""
    rng = np.random.default_rng([seed, 1])
    sample = X[:: len(X) // 10_000 + 1]
    variance = sample.var(axis=0, dtype=float).sum()
    if variance == 0:
        variance = 1.0
    waves = rng.normal(0, np.sqrt(2 * gamma / variance), (X.shape[1], components))
    phases = rng.uniform(0, 2 * np.pi, components)
    return {"waves": waves.astype(X.dtype), "phases": phases.astype(X.dtype)}


def apply(X: np.ndarray, arrays: dict[str, np.ndarray]) -> np.ndarray:
    """Return the cosine of each wave at each row."""
    Z = X @ arrays["waves"]
    Z += arrays["phases"]
    np.cos(Z, out=Z)
    Z *= (2 / Z.shape[1]) ** 0.5
    return Z
