"""`Trajectory`: what training returns, which is the model at any iteration.

Curves, metrics, the pocket, the replay and the stored model are all written against this class.

| Implementation | Holds |
|---|---|
| `Walk` | a rule's updates |
| `WeightList` | a list of weight vectors |
| `VotingTrajectory` | a weight matrix for all the classes, at checkpoints |
| `ModelList` | models of any kind; a fitted estimator is a list of one |
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from pipeline.errors import PocketlineError
from pipeline.storage.arrays import Arrays, prefixed, unprefixed
from pipeline.training.budget import Budget
from pipeline.training.predictors import Predictor
from pipeline.training.split import Split


class Diverged(PocketlineError):
    """The weights have become NaN, infinite or huge."""

    def __init__(self, iteration: int) -> None:
        super().__init__(
            f"It diverged at iteration {iteration:,}: the weights are NaN, infinite or huge. "
            "Take smaller steps, look for a division by zero, or try standardize=true."
        )


class Trajectory(ABC):
    """To write a new kind, implement the abstract methods. Override the others only for speed."""

    iterations: int
    """How many were done. After the last, the model stays as it is."""
    converged: bool

    @property
    @abstractmethod
    def epoch_length(self) -> int:
        """The number of iterations in one epoch."""

    @abstractmethod
    def models_at(self, iterations: np.ndarray) -> Iterator[Predictor]:
        """Yield the model at each of the `iterations`, which are in rising order."""

    @abstractmethod
    def training_errors(self) -> np.ndarray:
        """Return E_in at each of `curve_iterations(self.iterations)`."""

    @abstractmethod
    def holding(self, kept: np.ndarray, since: np.ndarray) -> "Trajectory":
        """Return a trajectory with only the models of the iterations `kept`, as a pocket has.

        It shows the model of iteration `kept[k]` from iteration `since[k]` on.
        """

    @abstractmethod
    def as_arrays(self) -> Arrays:
        """Return the arrays from which its learner's `restore_trajectory` makes it again."""

    def end_of(self, budget: Budget) -> int:
        """Return the iteration at which a training with this budget would have ended."""
        return min(budget.iterations_for(self.epoch_length), self.iterations)

    def model_at(self, iteration: int) -> Predictor:
        """Return the model after this many iterations."""
        return next(self.models_at(np.array([iteration])))

    def curve_iterations(self, end: int) -> np.ndarray:
        """Return the iterations at which a curve has its points, from 0 to `end` inclusive."""
        return np.arange(end + 1)

    def errors(self, split: Split, end: int) -> np.ndarray:
        """Return the error on `split` at each of `curve_iterations(end)`."""
        models = self.models_at(self.curve_iterations(end))
        return np.array([model.error(split) for model in models])

    def predictions_at(self, split: Split, iterations: np.ndarray) -> Iterator[np.ndarray]:
        """Yield the predictions for `split` at each of the `iterations`."""
        return (model.predict(split) for model in self.models_at(iterations))

    def counts(self, end: int) -> Mapping[str, float]:
        """Return any figures about the training up to `end`, such as the number of updates."""
        return {}


@dataclass(eq=False)
class ModelList(Trajectory):
    """`models[k]` holds from iteration `changes[k]` until the next change.

    Each model is stored and scored whole. If they grow, as an ensemble does, keep them only at
    checkpoints, or write a `Trajectory` that stores what each iteration adds, as `Walk` does.
    """

    train: Split
    models: list[Predictor]
    changes: np.ndarray
    iterations: int
    converged: bool

    @classmethod
    def solved(cls, train: Split, model: Predictor) -> "ModelList":
        """Return the trajectory of a learner that gives only its final model."""
        return cls(train, [model], np.zeros(1, int), iterations=0, converged=True)

    @classmethod
    def from_arrays(
        cls, arrays: Arrays, train: Split, restore_model: Callable[[Arrays], Predictor]
    ) -> "ModelList":
        """Return the list that `as_arrays` stored."""
        changes = arrays["changes"]
        models = [restore_model(unprefixed(str(k), arrays)) for k in range(len(changes))]
        return cls(train, models, changes, int(arrays["iterations"]), bool(arrays["converged"]))

    @property
    def epoch_length(self) -> int:
        return len(self.train)

    def models_at(self, iterations: np.ndarray) -> Iterator[Predictor]:
        held = np.searchsorted(self.changes, iterations, "right") - 1
        return (self.models[k] for k in held)

    def curve_iterations(self, end: int) -> np.ndarray:
        return np.append(self.changes[self.changes < end], end)

    def training_errors(self) -> np.ndarray:
        return self.errors(self.train, self.iterations)

    def holding(self, kept: np.ndarray, since: np.ndarray) -> "ModelList":
        models = list(self.models_at(kept))
        return ModelList(self.train, models, since, self.iterations, self.converged)

    def as_arrays(self) -> Arrays:
        arrays = {
            "changes": self.changes,
            "iterations": np.array(self.iterations),
            "converged": np.array(self.converged),
        }
        for k, model in enumerate(self.models):
            arrays |= prefixed(str(k), model.as_arrays())
        return arrays
