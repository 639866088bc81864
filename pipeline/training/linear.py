"""The trajectories of one weight vector: what they have in common, and the plainest of them."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from pipeline.storage.arrays import Arrays
from pipeline.system.caching import cached_property
from pipeline.system.progress import ErrorSoFar, reporting
from pipeline.training import counting
from pipeline.training.points import Points
from pipeline.training.predictors import LinearPredictor
from pipeline.training.split import Split
from pipeline.training.trajectory import Diverged, Trajectory

LARGEST_WEIGHT = 1e150
"""Beyond this a weight has diverged: its square, or its product with a feature, may overflow."""


class LinearTrajectory(Trajectory):
    """One weight vector at every iteration. Its errors are counted for many iterations at once."""

    points: Points
    """What it was trained on."""
    changes: np.ndarray
    """The iterations at which its weights change, beginning with 0."""
    updates: np.ndarray
    """The iterations after which the learner itself had moved. A pocket changes less often."""

    @abstractmethod
    def _unchecked_blocks(self, iterations: np.ndarray, size: int) -> Iterator[np.ndarray]:
        """Yield the weights at the rising `iterations`, as matrices of `size` rows."""

    def weight_blocks(self, iterations: np.ndarray, size: int) -> Iterator[np.ndarray]:
        """Yield the weights at the rising `iterations`, or raise `Diverged`."""
        return map(self.require_finite, self._unchecked_blocks(iterations, size))

    def weights_at(self, iterations: np.ndarray | list[int]) -> np.ndarray:
        """Return a row of weights for each of the rising `iterations`, which may pass the end."""
        return next(self.weight_blocks(np.minimum(iterations, self.iterations), len(iterations)))

    def mistakes(self, points: Points) -> np.ndarray:
        """Return how many of the points are wrong at every iteration from 0."""
        if points not in self.known_mistakes:
            self.known_mistakes[points] = self._count_at_every_iteration(points)
        return self.known_mistakes[points]

    @cached_property
    def known_mistakes(self) -> dict[Points, np.ndarray]:
        """The counts that have been made, which every budget and readout then shares."""
        return {}

    @property
    def epoch_length(self) -> int:
        return len(self.points)

    def models_at(self, iterations: np.ndarray) -> Iterator[LinearPredictor]:
        for block in self.weight_blocks(iterations, 256):
            for k in range(len(block)):
                yield LinearPredictor(block[k : k + 1])

    def training_errors(self) -> np.ndarray:
        return self.mistakes(self.points) / len(self.points)

    def errors(self, split: Split, end: int) -> np.ndarray:
        return self.mistakes(split.points)[: end + 1] / len(split)

    def predictions_at(self, split: Split, iterations: np.ndarray) -> Iterator[np.ndarray]:
        X = split.points.shared_X
        size = int(np.clip(2**22 // len(X), 1, 64))
        for block in self.weight_blocks(iterations, size):
            yield from block @ X.T

    def counts(self, end: int) -> Mapping[str, float]:
        return {"updates": int(self.updates.searchsorted(end, "right"))}

    def holding(self, kept: np.ndarray, since: np.ndarray) -> "WeightList":
        weights = self.weights_at(kept)
        return WeightList(
            self.points, weights, since, self.updates, self.iterations, self.converged
        )

    def require_finite(self, weights: np.ndarray) -> np.ndarray:
        """Return the weights, or raise `Diverged` with the first iteration that has bad ones."""
        if weights.max() < LARGEST_WEIGHT and weights.min() > -LARGEST_WEIGHT:
            return weights
        blocks = self._unchecked_blocks(self.changes, 1024)
        is_finite = np.concatenate([(abs(block) < LARGEST_WEIGHT).all(axis=1) for block in blocks])
        raise Diverged(int(self.changes[is_finite.argmin()]))

    def _count_at_every_iteration(self, points: Points) -> np.ndarray:
        """Count the mistakes where the weights change, and repeat each count until the next."""
        changes = self.changes
        is_training_set = points is self.points
        unit = "points of E_in" if is_training_set else "points of E_out"
        blocks: list[np.ndarray] = []
        done = 0
        with reporting(len(changes), unit) as report:
            for block in self._count_at(points, changes):
                blocks.append(block)
                done += len(block)
                e_in = partial(self._error_so_far, blocks, int(changes[done - 1]))
                report(done, e_in if is_training_set else None)
        counts = np.concatenate(blocks)
        if len(changes) > self.iterations:
            return counts
        next_changes = np.concatenate([changes[1:], [self.iterations + 1]])
        return counts.repeat(next_changes - changes)

    def _count_at(self, points: Points, iterations: np.ndarray) -> Iterator[np.ndarray]:
        """Yield the mistakes at each of the `iterations`, in blocks."""
        is_narrow = points.width <= counting.SHORT
        size = 2**16 if is_narrow else min(2048, 2**22 // points.width + 64)
        for weights in self.weight_blocks(iterations, size):
            yield counting.mistakes(points, weights)

    def _error_so_far(self, blocks: list[np.ndarray], iteration: int) -> ErrorSoFar:
        """Return E_in at `iteration`, given the training mistakes up to there."""
        return ErrorSoFar(iteration, self.epoch_length, {})


@dataclass(eq=False)
class WeightList(LinearTrajectory):
    """`weights[k]` holds from iteration `changes[k]` until the next change."""

    points: Points
    weights: np.ndarray
    changes: np.ndarray
    updates: np.ndarray
    iterations: int
    converged: bool

    @classmethod
    def from_arrays(cls, arrays: Arrays, points: Points) -> "WeightList":
        """Return the list that `as_arrays` stored."""
        trajectory = cls(
            points,
            arrays["weights"],
            arrays["changes"],
            arrays["updates"],
            int(arrays["iterations"]),
            bool(arrays["converged"]),
        )
        trajectory.known_mistakes[points] = arrays["mistakes"]
        return trajectory

    def as_arrays(self) -> Arrays:
        return {
            "weights": self.weights,
            "changes": self.changes,
            "updates": self.updates,
            "iterations": np.array(self.iterations),
            "converged": np.array(self.converged),
            "mistakes": self.mistakes(self.points),
        }

    def _unchecked_blocks(self, iterations: np.ndarray, size: int) -> Iterator[np.ndarray]:
        for first in range(0, len(iterations), size):
            held = np.searchsorted(self.changes, iterations[first : first + size], "right") - 1
            yield self.weights[held]
