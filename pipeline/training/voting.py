"""All the classes from a binary linear learner: one against one, or one against the rest."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from pipeline.storage.arrays import Arrays
from pipeline.system.blocks import by_blocks, by_slices, row_slices
from pipeline.system.caching import cached_property
from pipeline.system.threads import parallel_map
from pipeline.training.budget import Budget
from pipeline.training.classes import MulticlassProblem, decide
from pipeline.training.linear import LinearTrajectory
from pipeline.training.points import Points
from pipeline.training.predictors import LinearPredictor
from pipeline.training.problem import Problem
from pipeline.training.split import Split
from pipeline.training.trajectory import ModelList, Trajectory

CHECKPOINTS = np.array([0, *(digit * 10**power for power in range(8) for digit in (1, 2, 5))])


@dataclass(eq=False)
class VotingTrajectory(Trajectory):
    """The weights of all the binary problems, at checkpoints and where each budget ends.

    Its iterations are those of the largest problem. Under a budget in epochs, the smaller problems
    keep pace with it: each has done the same number of epochs at a checkpoint.
    """

    train: Split
    stored_iterations: np.ndarray
    weights: np.ndarray
    """For each stored iteration, a row of weights for each binary problem."""
    updates: np.ndarray
    """For each stored iteration, the updates of all the problems up to there."""
    largest_problem: int
    converged: bool

    @classmethod
    def from_arrays(cls, arrays: Arrays, train: Split) -> "VotingTrajectory":
        """Return the trajectory that `as_arrays` stored."""
        return cls(
            train,
            arrays["stored_iterations"],
            arrays["weights"],
            arrays["updates"],
            int(arrays["largest_problem"]),
            bool(arrays["converged"]),
        )

    def as_arrays(self) -> Arrays:
        return {
            "stored_iterations": self.stored_iterations,
            "weights": self.weights,
            "updates": self.updates,
            "largest_problem": np.array(self.largest_problem),
            "converged": np.array(self.converged),
        }

    @property
    def iterations(self) -> int:  # type: ignore[override]
        return int(self.stored_iterations[-1])

    @property
    def epoch_length(self) -> int:
        return self.largest_problem

    def models_at(self, iterations: np.ndarray) -> Iterator[LinearPredictor]:
        for k in self._positions(iterations):
            yield self._models[k]

    def curve_iterations(self, end: int) -> np.ndarray:
        return np.append(CHECKPOINTS[end > CHECKPOINTS], end)

    def training_errors(self) -> np.ndarray:
        return self.errors(self.train, self.iterations)

    def holding(self, kept: np.ndarray, since: np.ndarray) -> ModelList:
        return ModelList(
            self.train, [*self.models_at(kept)], since, self.iterations, self.converged
        )

    def errors(self, split: Split, end: int) -> np.ndarray:
        if split not in self._known_errors:
            groups = row_slices(len(self.weights), 512 * self.weights.shape[1])
            errors = [_errors_of_each(self.weights[group], split) for group in groups]
            self._known_errors[split] = np.concatenate(errors)
        earlier = self._positions(self.curve_iterations(end)[:-1])
        # The last point is the stored model's own, which computes in double precision.
        return np.append(self._known_errors[split][earlier], self.model_at(end).error(split))

    def counts(self, end: int) -> Mapping[str, float]:
        (position,) = self._positions(np.array([end]))
        return {"updates": int(self.updates[position])}

    def _positions(self, iterations: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.stored_iterations, iterations, "right") - 1

    @cached_property
    def _models(self) -> list[LinearPredictor]:
        return [LinearPredictor(weights, self.train.task.voting) for weights in self.weights]

    @cached_property
    def _known_errors(self) -> dict[Split, np.ndarray]:
        return {}


@dataclass(frozen=True)
class _BinaryResult:
    """One binary problem at each stored iteration."""

    weights: np.ndarray
    updates: np.ndarray
    end: int
    """The iteration of the largest problem at which this one had ended."""
    converged: bool


def train_by_voting(
    learn: Callable[[Problem], LinearTrajectory], train: Split, budgets: list[Budget], seed: int
) -> VotingTrajectory:
    """Train each binary problem for the longest of the budgets."""
    budget = max(budgets, key=lambda each: each.amount)
    problems = MulticlassProblem.of(train, budget, seed).binary_problems()
    largest_problem = max(len(points) for points in problems)
    limits = [each.iterations_for(largest_problem) for each in budgets]
    longest = max(limits)
    stored = np.union1d(CHECKPOINTS[longest > CHECKPOINTS], limits)

    def train_one(points: Points) -> _BinaryResult:
        own_limit = budget.iterations_for(len(points))
        trajectory = learn(Problem(points, own_limit, seed))
        paced = stored * own_limit // max(longest, 1)
        return _BinaryResult(
            weights=trajectory.weights_at(paced),
            updates=trajectory.updates.searchsorted(paced, "right"),
            end=_divided_up(trajectory.iterations * longest, max(own_limit, 1)),
            converged=trajectory.converged,
        )

    results = parallel_map(train_one, problems, "binary problems")
    end = min(max(result.end for result in results), longest)
    until_end = slice(int(np.searchsorted(stored, end)) + 1)
    return VotingTrajectory(
        train,
        stored_iterations=np.minimum(stored[until_end], end),
        weights=np.stack([result.weights for result in results], axis=1)[until_end],
        updates=np.sum([result.updates for result in results], axis=0)[until_end],
        largest_problem=largest_problem,
        converged=all(result.converged for result in results),
    )


def _divided_up(dividend: int, divisor: int) -> int:
    """Return the quotient, rounded up."""
    return (dividend + divisor - 1) // divisor


def _errors_of_each(matrices: np.ndarray, split: Split) -> np.ndarray:
    """Return the error of each weight matrix, from one product in the precision of the rows."""
    count, problems, width = matrices.shape
    # Only signs and ranks matter, so a power of two may bring any size within single precision.
    _, exponents = np.frexp(np.abs(matrices).max(axis=(1, 2), keepdims=True))
    stacked = (matrices / 2.0**exponents).reshape(-1, width).T.astype(split.X.dtype)

    def predict(X: np.ndarray) -> np.ndarray:
        signals = (X @ stacked).reshape(len(X), count, problems)
        return decide(signals, len(split.task.classes), split.task.voting)

    predictions = by_blocks(partial(by_slices, predict, width=count * problems), split.X)
    return (predictions != split.labels[:, None]).mean(axis=0)
