"""Many classes from binary problems: how they are split, and how the signals are put together."""

from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import numpy as np

from pipeline.learners.budget import Budget
from pipeline.learners.points import Points

Voting = Literal["ovo", "ovr"]
UNDECIDED = -1
"""The answer when the signals favour no class. It is a mistake in every error figure."""


@dataclass(frozen=True)
class Classes:
    """Rows X (with x₀ = 1) and labels 0 … count − 1, to be told apart by `voting`.

    With a count of 0, the labels are real values.
    """

    X: np.ndarray
    labels: np.ndarray
    count: int
    voting: Voting
    budget: Budget
    seed: int
    names: tuple[str, ...] = ()
    """The classes as the data has them, if they have names."""

    def binary_problems(self) -> list[Points]:
        """One for each pair of classes, the first +1, or one for each class against the rest."""
        if self.voting == "ovr":
            sides = [(a, np.arange(len(self.labels))) for a in range(self.count)]
        else:
            sides = [
                (a, np.flatnonzero((self.labels == a) | (self.labels == b)))
                for a, b in combinations(range(self.count), 2)
            ]
        return [
            Points(self.X, rows, np.where(self.labels[rows] == a, 1.0, -1.0)) for a, rows in sides
        ]


def decide(signals: np.ndarray, count: int, voting: Voting) -> np.ndarray:
    """The class that the signals (last axis, in the order of `binary_problems`) vote for."""
    scores = signals
    if voting == "ovo":
        first, second = np.eye(count, dtype=np.float32)[np.array(np.triu_indices(count, 1))]
        votes = np.sign(signals, dtype=signals.dtype) @ (first - second)
        # Among the classes with most votes, the sum of the signals decides.
        tied = votes == votes.max(axis=-1, keepdims=True)
        scores = np.where(tied, signals @ (first - second), -np.inf)
    leaders = (scores == scores.max(axis=-1, keepdims=True)).sum(axis=-1)
    return np.where(leaders == 1, scores.argmax(axis=-1), UNDECIDED)


def contest(signals: np.ndarray, count: int, voting: Voting, a: int, b: int) -> np.ndarray:
    """The signal for class a against class b, where a < b."""
    if voting == "ovr":
        return signals[:, a] - signals[:, b]
    return signals[:, list(combinations(range(count), 2)).index((a, b))]
