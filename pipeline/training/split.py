"""`Split`: prepared rows and their labels, for training, validation or testing."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from pipeline.system.caching import cached_property
from pipeline.training.points import Points

Voting = Literal["ovo", "ovr"]
"""One against one, with a signal for each pair of classes; or one against the rest."""


@dataclass(frozen=True)
class Task:
    """What is to be learned: two classes, all the classes, or a real number."""

    classes: tuple[str, ...]
    """The class names; empty for regression."""
    is_binary: bool = False
    """Whether it is one pair of classes, of which the first is y = +1."""
    voting: Voting = "ovo"
    """How a binary learner is applied to all the classes."""


@dataclass(frozen=True, eq=False)
class Split:
    X: np.ndarray
    """The rows as a learner sees them: standardised and transformed, with x₀ = 1 in column 0."""
    labels: np.ndarray
    """Positions in `task.classes`, or real values."""
    task: Task
    positions: np.ndarray
    """Where each row stands among the data set's training, validation or test rows."""

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, which: np.ndarray) -> "Split":
        return Split(self.X[which], self.labels[which], self.task, self.positions[which])

    @property
    def y(self) -> np.ndarray:
        """The targets: +1 and −1 for a binary task, and otherwise the labels."""
        return 1.0 - 2 * self.labels if self.task.is_binary else self.labels

    @cached_property
    def points(self) -> Points:
        """The rows and targets in the form that linear learners take."""
        return Points.of(self.X, self.y)

    def losses(self, predictions: np.ndarray) -> np.ndarray:
        """Return for each row whether its prediction is wrong, or else its squared error.

        The predictions are those of `Predictor.predict`. A signal of exactly 0 is wrong.
        """
        if self.task.is_binary:
            return self.y * predictions <= 0
        if self.task.classes:
            return predictions != self.labels
        return (predictions - self.labels) ** 2
