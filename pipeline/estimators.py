"""PLA and Pocket as scikit-learn estimators, over the same kernel as the pipeline's."""

import warnings
from copy import copy
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, Self, cast, get_args

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from pipeline.learners.pla import pla
from pipeline.learners.pocket import pocket
from pipeline.learners.problem import Problem
from pipeline.training.budget import Budget
from pipeline.training.linear import LinearTrajectory, WeightList
from pipeline.training.points import Points, with_bias
from pipeline.training.rule_walk import Init, Pick, walk
from pipeline.training.walk import Walk


class Perceptron(ClassifierMixin, BaseEstimator):
    """The perceptron learning algorithm. With more than two classes, one against the rest.

    The parameters mean what the pipeline's settings do, and `random_state` is its `seed`.
    As everywhere in scikit-learn, `classes_[1]` is the positive one of two classes.

    After `fit`: `coef_`, `intercept_`, `classes_`, `n_iter_`, `converged_` and `e_in_`.

    >>> pla = Perceptron().fit([[0, 0], [0, 1], [1, 0], [1, 1]], ["no", "no", "no", "yes"])
    >>> pla.converged_, pla.predict([[1, 1]]).tolist(), float(pla.e_in_[-1])
    (True, ['yes'], 0.0)
    """

    _must_converge = True
    _parameter_constraints: dict[str, list[Any]] = {  # noqa: RUF012
        "iterations": [Interval(Integral, 0, None, closed="left")],
        "epochs": [Interval(Integral, 0, None, closed="left"), None],
        "pick": [StrOptions(set(get_args(Pick)))],
        "init": [StrOptions(set(get_args(Init)))],
        "margin": [Interval(Real, 0, None, closed="left")],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        *,
        iterations: int = 1000,
        epochs: int | None = None,
        pick: Pick = "mistake",
        init: Init = "zeros",
        margin: float = 0.0,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.iterations = iterations
        self.epochs = epochs
        self.pick = pick
        self.init = init
        self.margin = margin
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self._validate_params()
        rows, labels = validate_data(self, X, y, dtype=float)
        # Whole numbers are always classes, and the check is slow.
        if labels.dtype.kind not in "biu":
            check_classification_targets(labels)
        self.classes_ = np.unique(labels)
        if (count := len(self.classes_)) < 2:
            raise ValueError("y has only one class, and a classifier needs at least two.")
        seed: Any = self.random_state
        seed = int(seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31))
        budget = (
            Budget(self.iterations, False) if self.epochs is None else Budget(self.epochs, True)
        )

        rows = with_bias(rows)
        self._trajectories: list[LinearTrajectory] = []
        for positive in self.classes_[1:] if count == 2 else self.classes_:
            points = Points.of(rows, np.where(labels == positive, 1.0, -1.0))
            problem = Problem(points, budget.iterations_for(len(labels)), seed)
            path = walk(problem, pla, pick=self.pick, init=self.init, margin=float(self.margin))
            # A plain copy of the points, without the arrays that training has cached on them.
            self._trajectories.append(replace(self._readout(path), points=replace(points)))
        W = np.vstack([each.weights_at([each.iterations]) for each in self._trajectories])
        self.intercept_, self.coef_ = W[:, 0], W[:, 1:]
        self.n_iter_ = max(each.iterations for each in self._trajectories)
        self.converged_ = all(each.converged for each in self._trajectories)
        if self._must_converge and not self.converged_:
            warnings.warn(
                f"PLA still makes mistakes after {self.n_iter_:,} iterations, so its last weights "
                "may be poor. Standardise the features, raise iterations, or use Pocket.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def _readout(self, path: Walk) -> Walk | WeightList:
        return path

    @property
    def e_in_(self) -> np.ndarray:
        """E_in at every iteration from 0; with more than two classes, a row for each.

        It costs more than the fit, so it is worked out when it is read, from a kept copy of X.
        """
        check_is_fitted(self)
        # Copies count, so that reading it does not change the estimator.
        curves = [copy(each).training_errors() for each in self._trajectories]
        rows = np.array([np.pad(c, (0, self.n_iter_ + 1 - len(c)), "edge") for c in curves])
        return rows[0] if len(rows) == 1 else rows

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        signals = validate_data(self, X, reset=False) @ self.coef_.T + self.intercept_
        return signals[:, 0] if len(self.classes_) == 2 else signals

    def predict(self, X: ArrayLike) -> np.ndarray:
        signals = self.decision_function(X)
        return self.classes_[(signals > 0).astype(int) if signals.ndim == 1 else signals.argmax(1)]


class Pocket(Perceptron):
    """PLA that keeps the weights with the lowest E_in so far. See `Perceptron`."""

    _must_converge = False

    def _readout(self, path: Walk) -> Walk | WeightList:
        return cast("WeightList", pocket(path))
