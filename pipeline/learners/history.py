"""What a learner returns: its weights at every iteration, stored compactly."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from pipeline.learners import kernels
from pipeline.learners.points import Points


@dataclass(frozen=True, eq=False)
class Steps:
    """`weights[k]` holds from iteration `changes[k]` until the next change."""

    weights: np.ndarray
    changes: np.ndarray
    iterations: int
    converged: bool

    @classmethod
    def solved(cls, w: np.ndarray) -> "Steps":
        """The history of a learner that has its answer at once."""
        return cls(w[None], np.zeros(1, int), 0, True)

    def replay(self, train: Points, steps: np.ndarray, block: int) -> Iterator[np.ndarray]:
        for first in range(0, len(steps), block):
            held = np.searchsorted(self.changes, steps[first : first + block], "right") - 1
            yield self.weights[held]


@dataclass(frozen=True, eq=False)
class Walk:
    """A start vector, and the training point that each iteration added to it (-1 for none)."""

    start: np.ndarray
    used: np.ndarray
    end: np.ndarray
    converged: bool
    averaged: bool = False

    @property
    def iterations(self) -> int:
        return len(self.used)

    @property
    def changes(self) -> np.ndarray:
        if self.averaged:
            return np.arange(self.iterations + 1)
        return np.concatenate([[True], self.used >= 0]).nonzero()[0]

    def replay(self, train: Points, steps: np.ndarray, block: int) -> Iterator[np.ndarray]:
        if steps[0] == self.iterations and not self.averaged:
            yield np.tile(self.end, (len(steps), 1))
            return
        w, weighted, t = self.start.copy(), np.zeros(len(self.start)), 0
        for first in range(0, len(steps), block):
            some = steps[first : first + block]
            yield kernels.replay(
                w, weighted, train.pool, train.members, train.y, self.used, t, some, self.averaged
            )
            t = some[-1]


History = Steps | Walk


def weights_at(history: History, train: Points, steps: np.ndarray | list[int]) -> np.ndarray:
    """The weights at each of the ascending `steps`. After the last iteration they stay."""
    return next(history.replay(train, np.minimum(steps, history.iterations), len(steps)))


def curve(
    history: History, train: Points, measure: Callable[[np.ndarray], np.ndarray], rows: int
) -> np.ndarray:
    """`measure` of the weights at every iteration from 0, taken only where they change.

    `rows` is the number of points that it looks at, which sets how much fits in memory at once.
    """
    changes = history.changes
    block = max(64, 2**21 // max(rows, train.width))
    values = np.concatenate([measure(W) for W in history.replay(train, changes, block)])
    if len(changes) > history.iterations:
        return values
    return values.repeat(np.append(changes[1:], history.iterations + 1) - changes)
