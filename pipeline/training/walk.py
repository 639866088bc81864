"""`Walk`: the trajectory of a rule, kept as its updates and not as its weights."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pipeline.storage.arrays import Arrays
from pipeline.system.progress import ErrorSoFar
from pipeline.training import counting_along
from pipeline.training.linear import LinearTrajectory
from pipeline.training.loops.record import NO_POINT
from pipeline.training.loops.replay import Moves, Replay
from pipeline.training.points import Points


@dataclass(eq=False)
class Walk(LinearTrajectory):
    """A start vector, and what each iteration did to it: w ← keep·w + step·y·x."""

    points: Points
    start: np.ndarray
    used: np.ndarray
    """The training point of each iteration; `NO_POINT` where nothing changed."""
    steps: np.ndarray
    """One for each update, or one for them all. So too for `keeps`."""
    keeps: np.ndarray
    end: np.ndarray
    """The last w."""
    converged: bool
    averaged: bool = False
    """Whether its model at each iteration is the mean of w so far, and not w."""

    @classmethod
    def from_arrays(cls, arrays: Arrays, points: Points) -> "Walk":
        """Return the walk that `as_arrays` stored."""
        walk = cls(
            points,
            arrays["start"],
            arrays["used"],
            arrays["steps"],
            arrays["keeps"],
            arrays["end"],
            bool(arrays["converged"]),
            bool(arrays["averaged"]),
        )
        walk.known_mistakes[points] = arrays["mistakes"]
        return walk

    def as_arrays(self) -> Arrays:
        return {
            "start": self.start,
            "used": self.used,
            "steps": self.steps,
            "keeps": self.keeps,
            "end": self.end,
            "converged": np.array(self.converged),
            "averaged": np.array(self.averaged),
            "mistakes": self.mistakes(self.points),
        }

    @property
    def iterations(self) -> int:  # type: ignore[override]
        return len(self.used)

    @property
    def updates(self) -> np.ndarray:  # type: ignore[override]
        return (self.used != NO_POINT).nonzero()[0] + 1

    @property
    def changes(self) -> np.ndarray:  # type: ignore[override]
        if self.averaged:
            return np.arange(self.iterations + 1)
        return np.concatenate([[True], self.used != NO_POINT]).nonzero()[0]

    def _error_so_far(self, blocks: list[np.ndarray], iteration: int) -> ErrorSoFar:
        errors = np.concatenate(blocks) / len(self.points)
        if self.averaged:
            return ErrorSoFar(iteration, self.epoch_length, {"average": errors[-1]})
        return ErrorSoFar(
            iteration, self.epoch_length, {"last": errors[-1], "pocket": errors.min()}
        )

    def _count_at(self, points: Points, iterations: np.ndarray) -> Iterator[np.ndarray]:
        """Yield the mistakes at the `iterations`, which are its `changes`, in blocks."""
        # An iteration without an update changes the mean, but not w.
        used = self.used if self.averaged else self.used[self.used != NO_POINT]
        if counting_along.is_quicker(points, used):
            yield from counting_along.mistakes_along(
                points, self._replay(used), averaged=self.averaged, check=self.require_finite
            )
            iterations = iterations[-1:]
        yield from super()._count_at(points, iterations)

    def _unchecked_blocks(self, iterations: np.ndarray, size: int) -> Iterator[np.ndarray]:
        if iterations[0] == self.iterations and not self.averaged:
            yield self.end[None].repeat(len(iterations), axis=0)
            return
        replay = self._replay(self.used)
        for first in range(0, len(iterations), size):
            yield replay.advance(iterations[first : first + size], averaged=self.averaged)

    def _replay(self, used: np.ndarray) -> Replay:
        """Return a replay from the start, whose iterations have `used` these points."""
        train = self.points
        moves = Moves(train.pool, train.members, train.y, used, self.steps, self.keeps)
        return Replay(moves, w=self.start.copy(), lag=np.zeros(len(self.start)))
