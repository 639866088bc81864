"""`Walk`: the trajectory of a rule, kept as its updates and not as its weights."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from pipeline.storage.folders import Arrays
from pipeline.system.progress import ErrorSoFar
from pipeline.training import counting
from pipeline.training import counting_loops as kernels
from pipeline.training.linear import LinearTrajectory
from pipeline.training.points import Points


@dataclass(eq=False)
class Walk(LinearTrajectory):
    """A start vector, and what each iteration did to it: w ← keep·w + step·y·x."""

    points: Points
    start: np.ndarray
    used: np.ndarray
    """The training point of each iteration; -1 where nothing changed."""
    steps: np.ndarray
    keeps: np.ndarray
    """One for each update, or one for them all."""
    end: np.ndarray
    converged: bool
    averaged: bool = False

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
        return (self.used >= 0).nonzero()[0] + 1

    @property
    def changes(self) -> np.ndarray:  # type: ignore[override]
        if self.averaged:
            return np.arange(self.iterations + 1)
        return np.concatenate([[True], self.used >= 0]).nonzero()[0]

    def _error_so_far(self, blocks: list[np.ndarray], iteration: int) -> ErrorSoFar:
        errors = np.concatenate(blocks) / len(self.points)
        if self.averaged:
            return ErrorSoFar(iteration, self.epoch_length, {"average": errors[-1]})
        return ErrorSoFar(
            iteration, self.epoch_length, {"last": errors[-1], "pocket": errors.min()}
        )

    def _count_at(self, points: Points, iterations: np.ndarray) -> Iterator[np.ndarray]:
        """By its updates, if it uses its rows often enough for that to be quicker."""
        train, steps = self.points, iterations
        used = self.used if self.averaged else self.used[self.used >= 0]
        if not counting.follows_updates(points, used):
            yield from super()._count_at(points, steps)
            return
        number = np.cumsum(used >= 0) - 1
        amounts = self.steps.take(number, mode="clip") * train.y[used]
        rows = np.where(used < 0, -1, train.members[used])
        updates = rows, amounts, self.keeps.take(number, mode="clip")
        (state, place), span = self._rewound(), kernels.SPAN
        # The first part is short, so that whoever is watching soon learns how the walk began.
        for first, end in pairwise([0, *range(span, len(used), 1024 * span), len(used)]):
            marks, start = steps[first:end:span], (state.copy(), first, self.averaged)
            W = []
            if self.averaged:
                W.append(self._carry_on(state.copy(), place.copy(), marks, averaged=False))
            until = np.append(marks, steps[end])
            W.append(self._carry_on(state, place, until, self.averaged)[:-1])
            some = updates[0][first:end], updates[1][first:end], updates[2][first:end]
            sound = self._require_finite(np.vstack(W))
            yield counting.mistakes_along(points, start, sound, train.pool, some)
        yield from super()._count_at(points, steps[-1:])

    def _unchecked_blocks(self, iterations: np.ndarray, size: int) -> Iterator[np.ndarray]:
        if iterations[0] == self.iterations and not self.averaged:
            yield self.end[None].repeat(len(iterations), axis=0)
            return
        state, place = self._rewound()
        for first in range(0, len(iterations), size):
            yield self._carry_on(state, place, iterations[first : first + size], self.averaged)

    def _rewound(self) -> tuple[np.ndarray, np.ndarray]:
        return np.array([self.start, np.zeros(len(self.start))]), np.zeros(2, int)

    def _carry_on(
        self, state: np.ndarray, place: np.ndarray, until: np.ndarray, averaged: bool
    ) -> np.ndarray:
        train = self.points
        rows, record = (train.pool, train.members, train.y), (self.used, self.steps, self.keeps)
        return kernels.replay(state, place, rows, record, np.ascontiguousarray(until), averaged)
