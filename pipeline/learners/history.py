"""What a learner that is a function returns: its weights, iteration by iteration."""

from dataclasses import dataclass

import numpy as np

from pipeline.errors import PocketlineError
from pipeline.training.linear import WeightList
from pipeline.training.points import Points


@dataclass(eq=False)
class Steps:
    """`weights[k]` holds from iteration `changes[k]` until the next change."""

    weights: np.ndarray
    changes: np.ndarray
    iterations: int
    converged: bool

    def __post_init__(self) -> None:
        self.weights = np.ascontiguousarray(self.weights, float)
        self.changes = np.asarray(self.changes, int)
        if self.weights.ndim != 2 or self.changes.shape != self.weights.shape[:1]:
            raise PocketlineError(
                f"Steps got weights of shape {self.weights.shape} and {self.changes.size} changes. "
                "Give one weight vector for each change."
            )
        is_rising = (np.diff(self.changes) > 0).all()
        if not is_rising or self.changes[0] != 0 or self.changes[-1] > self.iterations:
            raise PocketlineError("The changes of Steps must rise from 0 to at most `iterations`.")

    @classmethod
    def solved(cls, w: np.ndarray) -> "Steps":
        """Return the steps of a learner that has its answer at once."""
        return cls(np.asarray(w)[None], np.zeros(1, int), iterations=0, converged=True)

    def as_trajectory(self, points: Points) -> WeightList:
        """Return the steps as a trajectory on the points that they were learned from."""
        if self.weights.shape[1] != points.width:
            raise PocketlineError(
                f"It returned {self.weights.shape[1]} weights for {points.width} columns. "
                "X already has the bias column, so return one weight for each column of X."
            )
        has_moved = np.diff(self.weights, axis=0).any(axis=1)
        updates = self.changes[1:][has_moved]
        return WeightList(
            points, self.weights, self.changes, updates, self.iterations, self.converged
        )
