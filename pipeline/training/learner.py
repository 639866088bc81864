"""`Learner`: a learning algorithm with its options set, as the stages use it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from pipeline.storage.arrays import Arrays
from pipeline.training.budget import Budget
from pipeline.training.linear import LinearTrajectory, WeightList
from pipeline.training.predictors import LinearPredictor, Predictor
from pipeline.training.problem import Problem
from pipeline.training.rules import Probability
from pipeline.training.split import Split, Task, Voting
from pipeline.training.trajectory import ModelList, Trajectory
from pipeline.training.voting import VotingTrajectory, train_by_voting
from pipeline.training.walk import Walk

Readout = Literal["last", "pocket", "average"]
"""Which weights a rule reports: its latest, its best so far, or the mean so far."""


@dataclass(frozen=True)
class TrainingSet:
    """The rows that one seed trains on. This is all that a learner ever sees of the data."""

    split: Split
    seed: int
    _problems: dict[int, Problem] = field(default_factory=dict)

    def problem(self, iterations: int) -> Problem:
        """Return the same problem to each learner that asks, so that they can share its walks."""
        if iterations not in self._problems:
            self._problems[iterations] = Problem(self.split.points, iterations, self.seed)
        return self._problems[iterations]


@dataclass(frozen=True, kw_only=True)
class Learner(ABC):
    """To write a new kind, implement `train` and `restore_model`.

    Then give its module a function `learner(*, options)` that returns one. The fields are also what
    the module of any other learner may declare, with a flag's name in capitals. What it does not
    declare is not relied on.
    """

    full_batch: bool = False
    """It uses no seed, and each iteration is an epoch."""
    seeded: bool = True
    iterative: bool = True
    """It has a use for a budget."""
    anytime: bool = False
    """A short run is the start of a long one."""
    fits_classes: bool = True
    fits_real_targets: bool = False
    needs_pixels: bool = False
    readout: Readout | Literal[""] = ""
    """Which reading of a rule's walk it reports, so that its E_in can be shown while it trains."""
    probability: Probability | None = None
    """Turns the signals of a binary task into P(y = +1)."""
    check: Callable[..., None] = lambda features, rows: None
    """Given the numbers of `features` and `rows`, raises `PocketlineError` if it cannot work."""
    device: Callable[[], str] = lambda: ""
    """Names what it computes on, if that can change the result."""

    @property
    def uses_seed(self) -> bool:
        return self.seeded and not self.full_batch

    def serves_several_budgets(self, task: Task) -> bool:
        """Return whether one call of `train` may be given more than one budget."""
        return self.anytime

    @abstractmethod
    def train(self, training_set: TrainingSet, budgets: list[Budget]) -> Trajectory:
        """Train for the longest of the budgets."""

    @abstractmethod
    def restore_model(self, arrays: Arrays, voting: Voting) -> Predictor:
        """Return the model whose `as_arrays` gave these. `voting` is that of its task."""

    def restore_trajectory(self, arrays: Arrays, train: Split) -> Trajectory:
        """Return the trajectory whose `as_arrays` gave these."""
        voting = train.task.voting
        return ModelList.from_arrays(arrays, train, lambda one: self.restore_model(one, voting))

    def leave_one_out_predictions(self, training_set: TrainingSet) -> np.ndarray:
        """Return each row's prediction had it been left out; NaN where only training can tell."""
        return np.full(len(training_set.split), np.nan)


@dataclass(frozen=True, kw_only=True)
class LinearLearner(Learner):
    """A learner of one weight vector. For all the classes it is applied to binary problems."""

    learn: Callable[[Problem], LinearTrajectory]
    leave_one_out: Callable[[Problem], np.ndarray] | None = None

    def serves_several_budgets(self, task: Task) -> bool:
        return self.anytime and bool(task.classes)

    def train(self, training_set: TrainingSet, budgets: list[Budget]) -> Trajectory:
        split = training_set.split
        if split.task.classes and not split.task.is_binary:
            return train_by_voting(self.learn, split, budgets, training_set.seed)
        longest = max(budget.iterations_for(len(split)) for budget in budgets)
        trajectory = self.learn(training_set.problem(longest))
        if split.task.is_binary:
            return trajectory
        # Mistakes cannot be counted against a real target, so only the final model is kept.
        return ModelList.solved(split, LinearPredictor(trajectory.weights_at([longest])))

    def restore_model(self, arrays: Arrays, voting: Voting) -> Predictor:
        return LinearPredictor(arrays["w"], voting)

    def restore_trajectory(self, arrays: Arrays, train: Split) -> Trajectory:
        if not train.task.classes:
            return super().restore_trajectory(arrays, train)
        if not train.task.is_binary:
            return VotingTrajectory.from_arrays(arrays, train)
        if "used" in arrays:
            return Walk.from_arrays(arrays, train.points)
        return WeightList.from_arrays(arrays, train.points)

    def leave_one_out_predictions(self, training_set: TrainingSet) -> np.ndarray:
        task = training_set.split.task
        is_one_problem = task.is_binary or not task.classes
        if self.leave_one_out and is_one_problem and not self.iterative:
            return self.leave_one_out(training_set.problem(0))
        return super().leave_one_out_predictions(training_set)
