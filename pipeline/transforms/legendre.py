"""Products of Legendre polynomials up to a total degree, of inputs scaled to [−1, 1].

They span what `poly` does, but are nearly orthogonal, so weight decay treats them alike.
"""

from typing import Annotated

import numpy as np
from annotated_types import Interval

from pipeline.transforms import poly

width = poly.width


def fit(
    X: np.ndarray, seed: int, *, degree: Annotated[int, Interval(ge=1, le=30)]
) -> dict[str, np.ndarray]:
    low, high = X.min(axis=0), X.max(axis=0)
    factors = poly.fit(X, seed, degree=degree)["factors"]
    # Where a monomial has a feature k times, its last place takes L_k of it, and the others 1.
    orders = (factors[:, :, None] == factors[:, None, :]).sum(axis=2)
    last = np.diff(factors, axis=1, append=-1) != 0
    return {
        "centre": (low + high) / 2,
        "reach": np.where(high > low, (high - low) / 2, 1).astype(X.dtype),
        "factors": np.where(last & (factors > 0), (factors - 1) * degree + orders, 0),
    }


def apply(X: np.ndarray, arrays: dict[str, np.ndarray]) -> np.ndarray:
    scaled, degree = (X - arrays["centre"]) / arrays["reach"], arrays["factors"].shape[1]
    polynomials = np.polynomial.legendre.legvander(scaled, degree)[:, :, 1:]
    return poly.apply(polynomials.reshape(len(X), -1), arrays)
