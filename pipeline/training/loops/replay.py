"""The weights of a finished walk at any iteration, and their mean, by making its updates again.

An update that comes after t iterations is missing from t of the weights in the mean. So the mean
after T iterations is w − lag / T, where `lag` is the sum of the updates, each times its t. That
way the mean costs nothing between updates.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pipeline.training.loops.jit import cached, inlined
from pipeline.training.loops.record import NO_POINT
from pipeline.training.loops.vectors import update


class Moves(NamedTuple):
    """The training points, and the fields of `Walk` that say how each iteration moved w."""

    X: np.ndarray
    members: np.ndarray
    y: np.ndarray
    used: np.ndarray
    steps: np.ndarray
    keeps: np.ndarray


@dataclass
class Replay:
    """A place in a walk. It only moves forward."""

    moves: Moves
    w: np.ndarray
    lag: np.ndarray
    iteration: int = 0
    updates: int = 0

    def copy(self) -> "Replay":
        """Return a replay that goes on from here by itself."""
        return replace(self, w=self.w.copy(), lag=self.lag.copy())

    def advance(self, stops: np.ndarray, *, averaged: bool) -> np.ndarray:
        """Move on through the rising iterations `stops`, and return w, or its mean, at each.

        Once it has advanced without `averaged`, it no longer knows the mean.
        """
        W = np.empty((len(stops), len(self.w)))
        lag = self.lag if averaged else None
        stops = np.ascontiguousarray(stops)
        self.updates = _advance(self.moves, self.w, lag, self.iteration, self.updates, stops, W)
        self.iteration = int(stops[-1])
        return W


@cached()
def _advance(
    moves: Moves,
    w: np.ndarray,
    lag: np.ndarray | None,
    t: int,
    updates: int,
    stops: np.ndarray,
    out: np.ndarray,
) -> int:
    """Write a row of `out` at each stop, and return the number of updates made by then."""
    for k in range(len(stops)):
        while t < stops[k]:
            point = moves.used[t]
            if point != NO_POINT:
                row = moves.members[point]
                amount = moves.steps[min(updates, len(moves.steps) - 1)] * moves.y[point]
                keep = moves.keeps[min(updates, len(moves.keeps) - 1)]
                if lag is not None:
                    add_lag(lag, t, w, moves.X[row], amount, keep)
                update(w, moves.X, row, amount, keep)
                updates += 1
            t += 1
        if lag is None:
            for j in range(len(w)):
                out[k, j] = w[j]
        else:
            write_mean(out[k], w, lag, t)
    return updates


@inlined
def add_lag(
    lag: np.ndarray, t: int, w: np.ndarray, x: np.ndarray, amount: float, keep: float
) -> None:
    """Add t times the change that w ← keep·w + amount·x is about to make."""
    for j in range(len(w)):
        lag[j] += t * amount * x[j] + t * (keep - 1) * w[j]


@inlined
def write_mean(out: np.ndarray, w: np.ndarray, lag: np.ndarray, t: int) -> None:
    """Write the mean of the weights after each of t iterations; with t = 0, w itself."""
    for j in range(len(w)):
        out[j] = w[j] - lag[j] / t if t else w[j]
