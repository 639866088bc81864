"""Many classes from binary problems: how they are split, and how the signals are put together."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numba import njit
from numba.extending import register_jitable

from pipeline.training.budget import Budget
from pipeline.training.points import Points
from pipeline.training.split import Split, Voting

UNDECIDED = -1
"""The answer when the signals favour no class. It is a mistake in every error figure."""


@dataclass(frozen=True)
class MulticlassProblem:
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

    @classmethod
    def of(cls, split: Split, budget: Budget, seed: int) -> "MulticlassProblem":
        """Return the problem of learning all the classes of `split`."""
        task = split.task
        return cls(
            X=split.X,
            labels=split.labels,
            count=len(task.classes),
            voting=task.voting,
            budget=budget,
            seed=seed,
            names=task.classes,
        )

    def binary_problems(self) -> Sequence[Points]:
        """Return a problem for each pair of classes, the first +1, or for each against the rest."""
        return _BinaryProblems(self)


class _BinaryProblems(Sequence[Points]):
    """Each is made when it is asked for, as together they hold every row once for each class."""

    def __init__(self, classes: MulticlassProblem) -> None:
        self._classes = classes
        self._rows_of = [np.flatnonzero(classes.labels == label) for label in range(classes.count)]
        self._pairs = [] if classes.voting == "ovr" else [*combinations(range(classes.count), 2)]

    def __len__(self) -> int:
        return self._classes.count if self._classes.voting == "ovr" else len(self._pairs)

    def __getitem__(self, position: int) -> Points:  # type: ignore[override]
        labels = self._classes.labels
        if self._classes.voting == "ovr":
            positive = range(self._classes.count)[position]  # past the end, an IndexError
            rows = np.arange(len(labels))
        else:
            positive, negative = self._pairs[position]
            rows = np.concatenate([self._rows_of[positive], self._rows_of[negative]])
            rows.sort(kind="stable")
        return Points(self._classes.X, rows, np.where(labels[rows] == positive, 1.0, -1.0))


def signal_count(count: int, voting: Voting) -> int:
    """Return how many signals a row has: one for each binary problem, or one for a real target."""
    problems = count if voting == "ovr" else count * (count - 1) // 2
    return max(1, problems)


def decide(signals: np.ndarray, count: int, voting: Voting) -> np.ndarray:
    """Return the class that the signals vote for, or `UNDECIDED` if there is a tie.

    Their last axis is in the order of `binary_problems`.
    """
    scores = signals
    if voting == "ovo":
        rows = np.ascontiguousarray(signals).reshape(-1, signals.shape[-1])
        scores = _scores_by_votes(rows, count).reshape(*signals.shape[:-1], count)
    leaders = np.count_nonzero(scores == scores.max(axis=-1, keepdims=True), axis=-1)
    return np.where(leaders == 1, scores.argmax(axis=-1), UNDECIDED)


def signal_between(signals: np.ndarray, count: int, voting: Voting, a: int, b: int) -> np.ndarray:
    """Return the signal for class a against class b, where a < b."""
    if voting == "ovr":
        return signals[:, a] - signals[:, b]
    # A copy, so that it does not keep all the other signals alive.
    return signals[:, _position_of_pair(count, a, b)].copy()


@njit(cache=True, nogil=True)
def _scores_by_votes(signals: np.ndarray, count: int) -> np.ndarray:
    """Score each class that has most votes by the sum of its signals, and the others by −∞."""
    scores = np.full((len(signals), count), -np.inf)
    votes = np.empty(count, np.int32)
    for i, row in enumerate(signals):
        _count_votes(row, votes)
        most = votes.max()
        for a in range(count):
            if votes[a] == most:
                scores[i, a] = 0
                for b in range(a):
                    scores[i, a] -= row[_position_of_pair(count, b, a)]
                for b in range(a + 1, count):
                    scores[i, a] += row[_position_of_pair(count, a, b)]
    return scores


@njit(inline="always")
def _count_votes(signals: np.ndarray, votes: np.ndarray) -> None:
    """Write each class's wins minus its losses in `votes`. A signal of 0 is neither."""
    count = len(votes)
    votes[:] = 0
    for a in range(count - 1):
        # The pairs of a with each later class lie in a row, so this loop is vectorised.
        against_later = signals[_position_of_pair(count, a, a + 1) :]
        votes_of_later = votes[a + 1 :]
        lead = 0
        for k in range(len(votes_of_later)):
            win = 1 if against_later[k] > 0 else 0
            loss = 1 if against_later[k] < 0 else 0
            votes_of_later[k] -= win - loss
            lead += win - loss
        votes[a] += lead


@register_jitable
def _position_of_pair(count: int, a: int, b: int) -> int:
    """Return the position of the pair a < b among all the pairs of `count` classes."""
    return a * (2 * count - a - 1) // 2 + b - a - 1
