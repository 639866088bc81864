"""Every monomial of the features, up to a degree."""

import math
from itertools import combinations_with_replacement
from typing import Annotated

import numpy as np
from annotated_types import Interval
from numba import njit

LEARNS = False


def width(features: int, *, degree: int) -> int:
    return math.comb(features + degree, degree) - 1


def fit(
    X: np.ndarray, seed: int, *, degree: Annotated[int, Interval(ge=1, le=30)]
) -> dict[str, np.ndarray]:
    # With x₀ = 1 among the factors, products of exactly `degree` of them cover lower degrees too.
    products = combinations_with_replacement(range(X.shape[1] + 1), degree)
    return {"factors": np.array(list(products))[1:]}


def apply(X: np.ndarray, arrays: dict[str, np.ndarray]) -> np.ndarray:
    return _monomials(np.ascontiguousarray(X), arrays["factors"])


@njit(cache=True, nogil=True)
def _monomials(X: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """Monomials that differ only in their last factor stand together, and share the others."""
    Z, x = np.empty((len(X), len(factors)), X.dtype), np.ones(X.shape[1] + 1, X.dtype)
    for i in range(len(X)):
        for j in range(X.shape[1]):
            x[j + 1] = X[i, j]
        k = 0
        while k < len(factors):
            shared, last = x[0], factors[k, -1]
            for f in range(factors.shape[1] - 1):
                shared *= x[factors[k, f]]
            for j in range(np.uint64(len(x) - last)):
                Z[i, np.uint64(k) + j] = shared * x[np.uint64(last) + j]
            k += len(x) - last
    return Z


def terms(names: list[str], arrays: dict[str, np.ndarray]) -> list[str]:
    return ["·".join(names[j - 1] for j in factors if j) for factors in arrays["factors"]]
