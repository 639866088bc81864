"""Every monomial of the features, up to a degree."""

import math
from itertools import combinations_with_replacement
from typing import Annotated

import numpy as np
from annotated_types import Interval
from numba import njit

LEARNS = False


def width(features: int, *, degree: int) -> int:
    """Return the number of monomials, without the constant."""
    return math.comb(features + degree, degree) - 1


def fit(
    X: np.ndarray, seed: int, *, degree: Annotated[int, Interval(ge=1, le=30)]
) -> dict[str, np.ndarray]:
    """Return `factors`: for each monomial, the features that it multiplies, counted from 1."""
    # With x₀ = 1 among the factors, products of exactly `degree` of them cover lower degrees too.
    products = combinations_with_replacement(range(X.shape[1] + 1), degree)
    return {"factors": np.array(list(products))[1:]}


def apply(X: np.ndarray, arrays: dict[str, np.ndarray]) -> np.ndarray:
    """Return the monomials of each row."""
    factors = arrays["factors"]
    return _products(np.ascontiguousarray(X), factors, _group_edges(factors))


def terms(names: list[str], arrays: dict[str, np.ndarray]) -> list[str]:
    """Return a name for each monomial, such as "age·debt"."""
    monomials = []
    for factors in arrays["factors"]:
        monomials.append("·".join(names[factor - 1] for factor in factors if factor > 0))
    return monomials


def _group_edges(factors: np.ndarray) -> np.ndarray:
    """Return where each group of monomials starts, and where the last ends.

    Within a group only the last factor changes, each time to the next feature.
    """
    changes = np.diff(factors, axis=0)
    continues_group = (changes[:, -1] == 1) & ~changes[:, :-1].any(axis=1)
    return np.flatnonzero(np.concatenate([[True], ~continues_group, [True]]))


@njit(cache=True, nogil=True)
def _products(X: np.ndarray, factors: np.ndarray, group_edges: np.ndarray) -> np.ndarray:
    """Return the monomials of each row. The factors that a group shares are multiplied once."""
    Z = np.empty((len(X), len(factors)), X.dtype)
    x = np.ones(X.shape[1] + 1, X.dtype)
    for row in range(len(X)):
        for feature in range(X.shape[1]):
            x[feature + 1] = X[row, feature]
        for group in range(len(group_edges) - 1):
            start = group_edges[group]
            shared = x[0]
            for place in range(factors.shape[1] - 1):
                shared *= x[factors[start, place]]
            # Unsigned indices cannot count from the end, so the loop can be vectorised.
            first_column = np.uint64(start)
            first_feature = np.uint64(factors[start, -1])
            for offset in range(np.uint64(group_edges[group + 1] - start)):
                Z[row, first_column + offset] = shared * x[first_feature + offset]
    return Z
