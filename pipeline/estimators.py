"""PLA and Pocket as scikit-learn estimators, over the same kernel as the pipeline's."""

from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, Self, get_args

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from pipeline.learners import pla, pocket
from pipeline.learners.budget import Budget
from pipeline.learners.history import History, curve, weights_at
from pipeline.learners.points import Points, with_bias
from pipeline.learners.problem import Problem


class Perceptron(ClassifierMixin, BaseEstimator):
    """The perceptron learning algorithm. With more than two classes, one against the rest.

    The parameters mean what the pipeline's settings do, and `random_state` is its `seed`.
    As everywhere in scikit-learn, `classes_[1]` is the positive one of two classes.

    After `fit`: `coef_`, `intercept_`, `classes_`, `n_iter_`, `converged_` and `e_in_`.

    >>> pla = Perceptron().fit([[0, 0], [0, 1], [1, 0], [1, 1]], ["no", "no", "no", "yes"])
    >>> pla.converged_, pla.predict([[1, 1]]).tolist(), float(pla.e_in_[-1])
    (True, ['yes'], 0.0)
    """

    _learn: Callable[..., History] = staticmethod(pla.learn)
    _parameter_constraints: dict[str, list[Any]] = {  # noqa: RUF012
        "iterations": [Interval(Integral, 0, None, closed="left")],
        "epochs": [Interval(Integral, 0, None, closed="left"), None],
        "pick": [StrOptions(set(get_args(pla.Pick)))],
        "init": [StrOptions(set(get_args(pla.Init)))],
        "margin": [Interval(Real, 0, None, closed="left")],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        *,
        iterations: int = 1000,
        epochs: int | None = None,
        pick: pla.Pick = "mistake",
        init: pla.Init = "zeros",
        margin: float = 0.0,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.iterations = iterations
        self.epochs = epochs
        self.pick = pick
        self.init = init
        self.margin = margin
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        self._validate_params()
        X, y = validate_data(self, X, y, dtype=float)
        if y.dtype.kind not in "biu":  # whole numbers are always classes, and the check is slow
            check_classification_targets(y)
        self.classes_ = np.unique(y)
        if (count := len(self.classes_)) < 2:
            raise ValueError("y has only one class, and a classifier needs at least two.")
        seed: Any = self.random_state
        seed = int(seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31))
        budget = (
            Budget(self.iterations, False) if self.epochs is None else Budget(self.epochs, True)
        )

        X = with_bias(X)
        self._fitted: list[tuple[Points, History]] = []
        for positive in self.classes_[1:] if count == 2 else self.classes_:
            points = Points.of(X, np.where(y == positive, 1.0, -1.0))
            problem = Problem(points, budget.iterations_for(len(y)), seed)
            history = self._learn(problem, pick=self.pick, init=self.init, margin=self.margin)
            self._fitted.append((points, history))
        W = np.vstack([weights_at(h, points, [h.iterations]) for points, h in self._fitted])
        self.intercept_, self.coef_ = W[:, 0], W[:, 1:]
        self.n_iter_ = max(history.iterations for _, history in self._fitted)
        self.converged_ = all(history.converged for _, history in self._fitted)
        return self

    @property
    def e_in_(self) -> np.ndarray:
        """E_in at every iteration from 0; with more than two classes, a row for each.

        It costs more than the fit, so it is worked out when it is read, from a kept copy of X.
        """
        check_is_fitted(self)
        counts = [curve(h, points, points.mistakes, len(points)) for points, h in self._fitted]
        rows = np.array([np.pad(c, (0, self.n_iter_ + 1 - len(c)), "edge") for c in counts])
        return (rows[0] if len(rows) == 1 else rows) / len(self._fitted[0][0])

    def decision_function(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        signals = validate_data(self, X, reset=False) @ self.coef_.T + self.intercept_
        return signals[:, 0] if len(self.classes_) == 2 else signals

    def predict(self, X: Any) -> np.ndarray:
        signals = self.decision_function(X)
        return self.classes_[(signals > 0).astype(int) if signals.ndim == 1 else signals.argmax(1)]


class Pocket(Perceptron):
    """PLA that keeps the weights with the lowest E_in so far. See `Perceptron`."""

    _learn = staticmethod(pocket.learn)
