"""PLA and Pocket as scikit-learn estimators, which run the same code as the pipeline's."""

import warnings
from copy import copy
from dataclasses import replace
from numbers import Integral, Real
from typing import ClassVar, Self, cast, get_args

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
    _parameter_constraints: ClassVar[dict[str, list[object]]] = {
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
        """Learn a weight vector for two classes, or one for each of more."""
        self._validate_params()
        rows, labels = validate_data(self, X, y, dtype=float)
        # Whole numbers are always classes, and the check is slow.
        if labels.dtype.kind not in "biu":
            check_classification_targets(labels)
        self.classes_ = np.unique(labels)
        if len(self.classes_) < 2:
            raise ValueError("y has only one class, and a classifier needs at least two.")

        rows = with_bias(rows)
        seed = self._seed()
        positive_classes = self.classes_[1:] if len(self.classes_) == 2 else self.classes_
        self._trajectories = [
            self._train(Points.of(rows, np.where(labels == positive, 1.0, -1.0)), seed)
            for positive in positive_classes
        ]
        W = np.vstack([each.weights_at([each.iterations]) for each in self._trajectories])
        self.intercept_ = W[:, 0]
        self.coef_ = W[:, 1:]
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

    def _seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31))

    def _train(self, points: Points, seed: int) -> LinearTrajectory:
        """Return the trajectory of one binary problem."""
        iterations = self.iterations if self.epochs is None else self.epochs * len(points)
        problem = Problem(points, iterations, seed)
        path = walk(problem, pla, pick=self.pick, init=self.init, margin=float(self.margin))
        # Copies, without the arrays that training has cached on the trajectory and its points.
        return replace(self._readout(path), points=replace(points))

    def _readout(self, path: Walk) -> Walk | WeightList:
        return path

    @property
    def e_in_(self) -> np.ndarray:
        """E_in at every iteration from 0; with more than two classes, a row for each.

        It costs more than the fit, so it is worked out when it is read, from a kept copy of X.
        """
        check_is_fitted(self)
        curves = np.empty((len(self._trajectories), self.n_iter_ + 1))
        for curve, trajectory in zip(curves, self._trajectories, strict=True):
            # A copy keeps the counts, so that reading them does not change the estimator.
            errors = copy(trajectory).training_errors()
            curve[: len(errors)] = errors
            curve[len(errors) :] = errors[-1]
        return curves[0] if len(curves) == 1 else curves

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Return each row's signal w·x; with more than two classes, a column for each."""
        check_is_fitted(self)
        signals = validate_data(self, X, reset=False) @ self.coef_.T + self.intercept_
        return signals[:, 0] if len(self.classes_) == 2 else signals

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return each row's class."""
        signals = self.decision_function(X)
        if len(self.classes_) == 2:
            return self.classes_[np.where(signals > 0, 1, 0)]
        return self.classes_[signals.argmax(axis=1)]


class Pocket(Perceptron):
    """PLA that keeps the weights with the lowest E_in so far. See `Perceptron`."""

    _must_converge = False

    def _readout(self, path: Walk) -> Walk | WeightList:
        return cast("WeightList", pocket(path))
