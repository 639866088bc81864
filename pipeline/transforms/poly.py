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
    factors = arrays["factors"]
    steps = np.diff(factors, axis=0)
    goes_on = (steps[:, -1] == 1) & ~steps[:, :-1].any(axis=1)
    return _products(np.ascontiguousarray(X), factors, np.flatnonzero(np.r_[1, ~goes_on, 1]))


@njit(cache=True, nogil=True)
def _products(X: np.ndarray, factors: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """From one of the `starts` to the next, only the last factor changes, to the next column."""
    Z, x = np.empty((len(X), len(factors)), X.dtype), np.ones(X.shape[1] + 1, X.dtype)
    for i in range(len(X)):
        for j in range(X.shape[1]):
            x[j + 1] = X[i, j]
        for run in range(len(starts) - 1):
            k, shared = starts[run], x[0]
            for f in range(factors.shape[1] - 1):
                shared *= x[factors[k, f]]
            # Unsigned places cannot count from the end, so the loop can be vectorised.
            first, last = np.uint64(k), np.uint64(factors[k, -1])
            for j in range(np.uint64(starts[run + 1] - k)):
                Z[i, first + j] = shared * x[last + j]
    return Z


def terms(names: list[str], arrays: dict[str, np.ndarray]) -> list[str]:
    return ["·".join(names[j - 1] for j in factors if j) for factors in arrays["factors"]]
