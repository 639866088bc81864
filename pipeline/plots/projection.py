"""An honest plane in which to show a boundary that has more than two dimensions."""

import numpy as np
from matplotlib.ticker import MaxNLocator

from pipeline.system.parallel import slices


def across(X: np.ndarray, w: np.ndarray) -> np.ndarray:
    """Each row's place along the direction of most variance at right angles to w."""
    X = X - X.mean(axis=0)
    for some in slices(*X.shape) if w.any() else ():
        X[some] -= np.outer(X[some] @ w, w / (w @ w)).astype(X.dtype)
    direction = X[np.einsum("ij,ij->i", X, X).argmax()]
    for _ in range(20):  # power iteration
        direction = (X @ (direction / (np.linalg.norm(direction) or 1))) @ X
    return X @ (direction / (np.linalg.norm(direction) or 1))


def round_limits(low: float, high: float) -> tuple[float, float]:
    """A little wider than the values, and round, so that similar plots can share their axes."""
    pad = (high - low) / 50 or 1.0
    ticks = np.asarray(MaxNLocator(12, steps=[1, 2, 5, 10]).tick_values(low - pad, high + pad))
    return float(ticks[0]), float(ticks[-1])


def round_up(value: float, steps: tuple[float, ...]) -> float:
    """To one of a few sizes a decade, so that many runs' plots can share their axes."""
    decade = 10.0 ** np.floor(np.log10(value or 1.0))
    return float(next(step * decade for step in (*steps, 10) if step * decade >= value))
