"""Dot products, lengths and the update of w."""

from typing import NamedTuple

import numpy as np

from pipeline.training.loops.jit import ANY_ORDER, cached, inlined

NARROW = 16
"""Up to this width, no sum is faster than the plain one."""


class Rows(NamedTuple):
    """Points as the loops take them. Point i is `X[members[i]]`, so many problems can share X."""

    X: np.ndarray
    members: np.ndarray
    y: np.ndarray


class Estimate(NamedTuple):
    value: float
    error_bound: float


@inlined
def dot(w: np.ndarray, X: np.ndarray, row: int) -> float:
    """Return w·X[row], added from left to right in double precision."""
    signal = 0.0
    for j in range(len(w)):
        signal += np.float64(w[j]) * X[row, j]
    return signal


@cached(fastmath=ANY_ORDER, _nrt=False)
def quick_dot(w: np.ndarray, X: np.ndarray, row: int) -> Estimate:
    """Return w·X[row], added in any order, and a bound on its distance from `dot`.

    Either sum of d terms is within d·2⁻⁵³·Σ|term| of the true one. The bound is twice their total.
    """
    signal = 0.0
    magnitude = 0.0
    for j in range(len(w)):
        term = np.float64(w[j]) * X[row, j]
        signal += term
        magnitude += abs(term)
    return Estimate(signal, magnitude * len(w) * 2.0**-51)


@inlined
def update(w: np.ndarray, X: np.ndarray, row: int, amount: float, keep: float) -> None:
    """Do w ← keep·w + amount·X[row]."""
    for j in range(len(w)):
        w[j] = keep * w[j] + amount * X[row, j]


@cached(fastmath=ANY_ORDER, _nrt=False)
def length(x: np.ndarray) -> float:
    """Return ‖x‖, or 1 where that is 0, so that it can be divided by."""
    total = 0.0
    for j in range(len(x)):
        total += np.float64(x[j]) * x[j]
    return np.sqrt(total) if total else 1.0


@cached()
def squared_lengths(X: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Return x·x for each of the rows `X[members]`."""
    squares = np.empty(len(members))
    for i, row in enumerate(members):
        if X.shape[1] > NARROW:
            squares[i] = quick_dot(X[row], X, row).value
        else:
            squares[i] = dot(X[row], X, row)
    return squares


@cached()
def directions(X: np.ndarray, members: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return each y·x at unit length, in single precision."""
    unit = np.empty((len(y), X.shape[1]), np.float32)
    for i, row in enumerate(members):
        scale = y[i] / length(X[row])
        for j in range(X.shape[1]):
            unit[i, j] = scale * X[row, j]
    return unit


@cached()
def unit_rows(W: np.ndarray) -> np.ndarray:
    """Return each row of W at unit length, in single precision."""
    return directions(W, np.arange(len(W)), np.ones(len(W)))
