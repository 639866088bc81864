"""What a linear learner returns: its weights at every iteration, stored compactly."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from pipeline.errors import PocketlineError
from pipeline.learners import kernels, scoring
from pipeline.learners.points import Points
from pipeline.storage.folders import Arrays
from pipeline.storage.progress import Errors, Meter, metered

LARGEST = 1e150
"""Beyond this a weight has diverged: its square, or its product with a feature, may overflow."""


class Diverged(PocketlineError):
    def __init__(self, iteration: int) -> None:
        super().__init__(
            f"It diverged at iteration {iteration:,}: the weights are NaN, infinite or huge. "
            "Take smaller steps, look for a division by zero, or try standardize=true."
        )


class History(ABC):
    iterations: int
    converged: bool
    changes: np.ndarray
    """The iterations at which the weights that it reports change, from 0."""
    updates: np.ndarray
    """The iterations after which the learner itself had moved. A pocket changes less often."""

    @abstractmethod
    def _replay(self, train: Points, steps: np.ndarray, block: int) -> Iterator[np.ndarray]:
        """The weights at each of the ascending `steps`, in blocks."""

    def replay(self, train: Points, steps: np.ndarray, block: int) -> Iterator[np.ndarray]:
        return (self._sound(train, W) for W in self._replay(train, steps, block))

    def _sound(self, train: Points, W: np.ndarray) -> np.ndarray:
        """Nothing is ever scored or stored that has not come through here."""
        if not (W.max() < LARGEST and W.min() > -LARGEST):
            blocks = self._replay(train, self.changes, 1024)
            sound = np.concatenate([(abs(some) < LARGEST).all(axis=1) for some in blocks])
            raise Diverged(int(self.changes[sound.argmin()]))
        return W

    def weights_at(self, train: Points, steps: np.ndarray | list[int]) -> np.ndarray:
        """The weights at each of the ascending `steps`. After the last iteration they stay."""
        return next(self.replay(train, np.minimum(steps, self.iterations), len(steps)))

    def curve(self, train: Points, scored: Points) -> np.ndarray:
        """The mistakes on `scored` at every iteration from 0, counted where they can change."""
        changes, n = self.changes, len(scored)
        blocks: list[np.ndarray] = []

        def errors() -> Errors | None:
            if scored is not train or not (counts := np.concatenate([[], *blocks])).size:
                return None
            of_walk = isinstance(self, Walk) and not self.averaged
            return Errors(int(changes[len(counts) - 1]), counts[-1] / n, counts.min() / n, of_walk)

        title = f"points of {'E_in' if scored is train else 'E_out'}"
        with metered(Meter(title, len(changes), lambda: sum(map(len, blocks)), errors)):
            for counts in self._count(train, scored, changes):
                blocks.append(counts)
        values = np.concatenate(blocks)
        if len(changes) > self.iterations:
            return values
        return values.repeat(np.append(changes[1:], self.iterations + 1) - changes)

    def _count(self, train: Points, scored: Points, steps: np.ndarray) -> Iterator[np.ndarray]:
        """The mistakes at each of the `steps`, in blocks."""
        block = min(2048, 2**22 // train.width + 64) if train.width > scoring.SHORT else 2**16
        return (scoring.mistakes(scored, W) for W in self.replay(train, steps, block))

    def as_arrays(self) -> Arrays:
        return {key: np.asarray(value) for key, value in vars(self).items()}

    @staticmethod
    def from_arrays(arrays: Arrays) -> "History":
        kind: Callable[..., History] = Walk if "used" in arrays else Steps
        return kind(**{key: v if v.ndim else v.item() for key, v in arrays.items()})


@dataclass(frozen=True, eq=False)
class Steps(History):
    """`weights[k]` holds from iteration `changes[k]` until the next change."""

    weights: np.ndarray
    changes: np.ndarray
    iterations: int
    converged: bool
    updates: np.ndarray = field(default_factory=lambda: np.zeros(0, int))

    def __post_init__(self) -> None:
        weights, changes = np.ascontiguousarray(self.weights, float), np.asarray(self.changes, int)
        if weights.ndim != 2 or changes.shape != weights.shape[:1]:
            raise PocketlineError(
                f"Steps got weights of shape {weights.shape} and {changes.size} changes. "
                "Give one weight vector for each change."
            )
        if changes[0] or changes[-1] > self.iterations or (np.diff(changes) <= 0).any():
            raise PocketlineError("The changes of Steps must rise from 0 to at most `iterations`.")
        updates = self.updates if len(self.updates) else changes[1:][np.diff(weights.T).any(axis=0)]
        vars(self).update(weights=weights, changes=changes, updates=updates)

    @classmethod
    def solved(cls, w: np.ndarray) -> "Steps":
        """The history of a learner that has its answer at once."""
        return cls(np.asarray(w)[None], np.zeros(1, int), 0, True)

    def _replay(self, train: Points, steps: np.ndarray, block: int) -> Iterator[np.ndarray]:
        if self.weights.shape[1] != train.width:
            raise PocketlineError(
                f"It returned {self.weights.shape[1]} weights for {train.width} columns. "
                "X already has the bias column, so return one weight for each column of X."
            )
        for first in range(0, len(steps), block):
            held = np.searchsorted(self.changes, steps[first : first + block], "right") - 1
            yield self.weights[held]


@dataclass(frozen=True, eq=False)
class Walk(History):
    """A start vector, and what each iteration did to it: w ← keep·w + step·y·x."""

    start: np.ndarray
    used: np.ndarray
    """The training point of each iteration; -1 where nothing changed."""
    steps: np.ndarray
    keeps: np.ndarray
    """One for each update, or one for them all."""
    end: np.ndarray
    converged: bool
    averaged: bool = False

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

    def held_from(self, train: Points, kept: np.ndarray, since: np.ndarray | None = None) -> Steps:
        """Only the weights of the iterations `kept`, held from then, or `since` later ones."""
        weights, changes = self.weights_at(train, kept), kept if since is None else since
        return Steps(weights, changes, self.iterations, self.converged, self.updates)

    def _count(self, train: Points, scored: Points, steps: np.ndarray) -> Iterator[np.ndarray]:
        """By its updates, if it uses its rows often enough for that to be quicker."""
        used = self.used if self.averaged else self.used[self.used >= 0]
        if not scoring.follows_updates(scored, used):
            yield from super()._count(train, scored, steps)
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
                W.append(self._carry_on(state.copy(), place.copy(), train, marks, averaged=False))
            until = np.append(marks, steps[end])
            W.append(self._carry_on(state, place, train, until, self.averaged)[:-1])
            some = updates[0][first:end], updates[1][first:end], updates[2][first:end]
            sound = self._sound(train, np.vstack(W))
            yield scoring.mistakes_along(scored, start, sound, train.pool, some)
        yield from super()._count(train, scored, steps[-1:])

    def _replay(self, train: Points, steps: np.ndarray, block: int) -> Iterator[np.ndarray]:
        if steps[0] == self.iterations and not self.averaged:
            yield self.end[None].repeat(len(steps), axis=0)
            return
        state, place = self._rewound()
        for first in range(0, len(steps), block):
            yield self._carry_on(state, place, train, steps[first : first + block], self.averaged)

    def _rewound(self) -> tuple[np.ndarray, np.ndarray]:
        return np.array([self.start, np.zeros(len(self.start))]), np.zeros(2, int)

    def _carry_on(
        self, state: np.ndarray, place: np.ndarray, train: Points, until: np.ndarray, averaged: bool
    ) -> np.ndarray:
        rows, record = (train.pool, train.members, train.y), (self.used, self.steps, self.keeps)
        return kernels.replay(state, place, rows, record, np.ascontiguousarray(until), averaged)
