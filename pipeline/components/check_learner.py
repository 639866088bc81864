"""`pipeline.check_learner`: trying a learner on made-up data, for all that a run relies on."""

from dataclasses import dataclass

import numpy as np

from pipeline.components.groups import MODEL
from pipeline.components.resolving import build_one
from pipeline.errors import PocketlineError, error_location, explain
from pipeline.training.budget import Budget
from pipeline.training.learner import Learner, LinearLearner, TrainingSet
from pipeline.training.points import with_bias
from pipeline.training.rules import Probability, Rule
from pipeline.training.split import Split, Task

SHORT_BUDGET = 40
LONG_BUDGET = 300
_TWO_CLASSES = Task(("0", "1"), is_binary=True)
_REGRESSION = Task(())


def check_learner(learner: object, /, **options: object) -> None:
    """Raise `PocketlineError` unless the learner is finite, seeded and all that it declares.

    `learner` is what a `_target_` may name: a rule, a function, or a scikit-learn class.

    >>> from pipeline.learners.pla import pla
    >>> check_learner(pla, margin=0)
    """
    all_defaults: list[dict[str, object]] = [{}]
    if isinstance(learner, Rule):
        picks = ("mistake", "shuffle")
        all_defaults = [{"pick": pick, "init": "zeros", "readout": "last"} for pick in picks]
    for defaults in all_defaults:
        built = build_one(MODEL, learner, defaults | options)
        for features in (2, 20):
            try:
                built.check(features=features, rows=LONG_BUDGET)
            except PocketlineError:
                continue
            if built.fits_classes:
                _check(_Trial(built, _made_up_rows(features, _TWO_CLASSES)))
            if built.fits_real_targets:
                _check(_Trial(built, _made_up_rows(features, _REGRESSION)))


@dataclass(frozen=True)
class _Trial:
    learner: Learner
    rows: Split

    def learned(self, budget: int, seed: int) -> np.ndarray:
        """Return a row for each iteration: the weights, or else the stored model's signals."""
        copy = self.rows[np.arange(len(self.rows))]
        try:
            learned = self._train(TrainingSet(copy, seed), budget)
        except PocketlineError:
            raise
        except Exception as error:
            raise PocketlineError(f"It failed: {explain(error)}{error_location(error)}") from error
        if not np.isfinite(learned).all():
            raise PocketlineError("Its signals are NaN or infinite. Take smaller steps.")
        if not (np.array_equal(copy.X, self.rows.X) and np.array_equal(copy.y, self.rows.y)):
            raise PocketlineError("It changes the rows that it is given. Work on a copy.")
        return learned

    def _train(self, training_set: TrainingSet, budget: int) -> np.ndarray:
        if not isinstance(self.learner, LinearLearner):
            arrays = self.learner.train(training_set, [Budget(budget, False)]).as_arrays()
            stored = self.learner.restore_trajectory(arrays, training_set.split)
            return stored.model_at(stored.iterations).signals(training_set.split.X)[None]
        trajectory = self.learner.learn(training_set.problem(budget))
        if trajectory.iterations > budget:
            raise PocketlineError(
                f"It ran {trajectory.iterations:,} iterations on a budget of {budget}. "
                "Stop at problem.iterations."
            )
        return trajectory.weights_at(np.arange(budget + 1))


def _made_up_rows(features: int, task: Task) -> Split:
    rng = np.random.default_rng(0)
    X = with_bias(rng.normal(size=(60, features)))
    y = X[:, 1:].sum(axis=1) + rng.normal(size=len(X))
    # Two equal rows with opposite targets, so that no walk ends early.
    X[1] = X[0]
    y[1] = -y[0]
    labels = (y < 0).astype(int) if task.classes else y
    return Split(X, labels, task, np.arange(len(X)))


def _check(trial: _Trial) -> None:
    learner = trial.learner
    long = trial.learned(LONG_BUDGET, seed=0)
    if not np.array_equal(long, trial.learned(LONG_BUDGET, seed=0)):
        raise PocketlineError(
            "It gives another result for the same seed. "
            "Draw from np.random.default_rng(problem.seed)."
        )
    if not learner.uses_seed and not np.array_equal(long, trial.learned(LONG_BUDGET, seed=1)):
        raise PocketlineError(
            "It declares FULL_BATCH or SEEDED = False, but depends on the seed. Remove that."
        )
    short = trial.learned(SHORT_BUDGET, seed=0)
    if not learner.iterative and not np.array_equal(short[-1], long[-1]):
        raise PocketlineError(
            "It declares ITERATIVE = False, but its result depends on the budget. Remove that."
        )
    if learner.anytime and not np.array_equal(short, long[: len(short)]):
        raise PocketlineError(
            "It declares ANYTIME, but a short run is not the start of a long one. Remove that."
        )
    if learner.probability:
        _check_probability(learner.probability)


def _check_probability(probability: Probability) -> None:
    p = probability(np.linspace(-30, 30, 61))
    is_rising = (np.diff(p) >= 0).all()
    is_symmetric = np.allclose(p + p[::-1], 1)
    if not (is_rising and is_symmetric and p.min() >= 0):
        raise PocketlineError(
            "Its probability must rise from 0 to 1, with P(−s) = 1 − P(s). Mend it."
        )
