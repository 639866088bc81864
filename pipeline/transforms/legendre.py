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
    """Return each feature's range, and the polynomials that each column is a product of.

    `factors` is as in `poly`, but counts the polynomials: L₁ to L_degree of each feature in turn.
    """
    low = X.min(axis=0)
    high = X.max(axis=0)
    monomials = poly.fit(X, seed, degree=degree)["factors"]
    # Where a monomial has a feature k times, its last place takes L_k of it, and the others 1.
    powers = (monomials[:, :, None] == monomials[:, None, :]).sum(axis=2)
    is_last_place = np.diff(monomials, axis=1, append=-1) != 0
    polynomials = (monomials - 1) * degree + powers
    return {
        "centre": (low + high) / 2,
        "reach": np.where(high > low, (high - low) / 2, 1).astype(X.dtype),
        "factors": np.where(is_last_place & (monomials > 0), polynomials, 0),
    }


def apply(X: np.ndarray, arrays: dict[str, np.ndarray]) -> np.ndarray:
    """Return the products for each row."""
    scaled = (X - arrays["centre"]) / arrays["reach"]
    degree = arrays["factors"].shape[1]
    polynomials = np.polynomial.legendre.legvander(scaled, degree)[:, :, 1:]
    return poly.apply(polynomials.reshape(len(X), -1), arrays)
