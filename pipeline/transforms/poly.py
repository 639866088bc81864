"""Every monomial of the features, up to a degree."""

import math
from itertools import combinations_with_replacement
from typing import Annotated

import numpy as np
from annotated_types import Interval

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
    columns = np.vstack([np.ones(len(X), X.dtype), X.T])
    first, *others = arrays["factors"].T
    Z = columns[first]
    for factor in others:
        Z *= columns[factor]
    return Z.T


def terms(names: list[str], arrays: dict[str, np.ndarray]) -> list[str]:
    return ["·".join(names[j - 1] for j in factors if j) for factors in arrays["factors"]]
