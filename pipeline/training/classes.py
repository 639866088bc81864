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

    @classmethod
    def of(cls, split: Split, budget: Budget, seed: int) -> "Classes":
        """Return the problem of learning all the classes of `split`."""
        task = split.task
        return cls(
            split.X, split.labels, len(task.classes), task.voting, budget, seed, task.classes
        )

    def binary_problems(self) -> Sequence[Points]:
        """One for each pair of classes, the first +1, or one for each class against the rest."""
        return _Problems(self)


class _Problems(Sequence[Points]):
    """Each is made when it is asked for, as together they hold every row once for each class."""

    def __init__(self, classes: Classes) -> None:
        self._X, self._labels, each = classes.X, classes.labels, range(classes.count)
        self._rows = [np.flatnonzero(self._labels == a) for a in each]
        self._sides: list[tuple[int, int | None]] = (
            [(a, None) for a in each] if classes.voting == "ovr" else [*combinations(each, 2)]
        )

    def __len__(self) -> int:
        return len(self._sides)

    def __getitem__(self, k: int) -> Points:  # type: ignore[override]
        a, b = self._sides[k]
        if b is None:
            rows = np.arange(len(self._labels))
        else:
            rows = np.sort(np.concatenate([self._rows[a], self._rows[b]]), kind="stable")
        return Points(self._X, rows, np.where(self._labels[rows] == a, 1.0, -1.0))


def signal_count(count: int, voting: Voting) -> int:
    """For each row: one for each binary problem, or the one value of a real target."""
    return max(1, count if voting == "ovr" else count * (count - 1) // 2)


def decide(signals: np.ndarray, count: int, voting: Voting) -> np.ndarray:
    """The class that the signals (last axis, in the order of `binary_problems`) vote for."""
    scores = signals
    if voting == "ovo":
        rows = np.ascontiguousarray(signals).reshape(-1, signals.shape[-1])
        scores = _poll(rows, count).reshape(*signals.shape[:-1], count)
    leaders = (scores == scores.max(axis=-1, keepdims=True)).sum(axis=-1)
    return np.where(leaders == 1, scores.argmax(axis=-1), UNDECIDED)


@njit(cache=True, nogil=True)
def _poll(signals: np.ndarray, count: int) -> np.ndarray:
    """Among the classes with most votes, the sum of the signals decides. The others score −∞."""
    scores, votes = np.full((len(signals), count), -np.inf), np.empty(count, np.int32)
    for i, row in enumerate(signals):
        votes[:] = 0
        for a in range(count - 1):
            own, others, won = row[_place(count, a, a + 1) :], votes[a + 1 :], 0
            for k in range(len(others)):
                vote = np.int32(own[k] > 0) - np.int32(own[k] < 0)
                others[k] -= vote
                won += int(vote)
            votes[a] += won
        most = votes.max()
        for a in range(count):
            if votes[a] == most:
                scores[i, a] = 0
                for b in range(a):
                    scores[i, a] -= row[_place(count, b, a)]
                for b in range(a + 1, count):
                    scores[i, a] += row[_place(count, a, b)]
    return scores


@register_jitable
def _place(count: int, a: int, b: int) -> int:
    """Of the pair a < b among all pairs."""
    return a * (2 * count - a - 1) // 2 + b - a - 1


def signal_between(signals: np.ndarray, count: int, voting: Voting, a: int, b: int) -> np.ndarray:
    """The signal for class a against class b, where a < b."""
    if voting == "ovr":
        return signals[:, a] - signals[:, b]
    # A copy, so that it does not keep all the other signals alive.
    return signals[:, _place(count, a, b)].copy()
