"""A scikit-learn classifier or regressor as a learner. It deals with many classes its own way."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from pipeline.errors import PocketlineError
from pipeline.learners.classes import Classes
from pipeline.storage import fitted
from pipeline.storage.fitted import Estimator, Fitted
from pipeline.storage.folders import Arrays
from pipeline.storage.parallel import by_blocks


def checked(estimator: object) -> Estimator:
    from sklearn.base import BaseEstimator, is_classifier, is_regressor

    if isinstance(estimator, BaseEstimator) and (
        is_classifier(estimator) or is_regressor(estimator)
    ):
        return estimator
    raise PocketlineError(
        f"{type(estimator).__name__} is not a scikit-learn classifier or regressor. A class of "
        "your own must derive from BaseEstimator, after ClassifierMixin or RegressorMixin."
    )


def classifies(estimator: Estimator) -> bool:
    from sklearn.base import is_classifier

    return is_classifier(estimator)


def working_memory(*, features: int, rows: int) -> int:
    """The copy that it is given, and one of its own. What else it takes cannot be told."""
    return 2 * 8 * rows * features


def fit(template: Estimator, problem: Classes) -> Fitted:
    """It gets the data's own labels, which an option such as `class_weight` may speak of."""
    names = np.array(problem.names or range(problem.count))
    with suppress(ValueError, OverflowError):
        names = names.astype(int) if (names.astype(int).astype(str) == names).all() else names
    y = names[problem.labels] if problem.count else problem.labels.copy()
    estimator = fitted.fit_seeded(template, problem.X[:, 1:].copy(), y, problem.seed)
    return Fitted(Signals(estimator, names), lambda: fitted.dump(estimator) | {"classes": names})


def restore(template: Estimator, arrays: Arrays) -> "Signals":
    return Signals(fitted.load(arrays, template), arrays["classes"])


@dataclass(frozen=True)
class Signals:
    """A fitted estimator, as the function from rows with x₀ = 1 to a signal for each class.

    Its answer need not be the class that it scores highest: it may break ties, or have a
    threshold of its own. The signals always give its answer, so they do not always rank the rows
    as its scores do.
    """

    estimator: Estimator
    names: np.ndarray
    """The run's classes, as the estimator knows them; empty for regression."""

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return by_blocks(self._signals, X)

    def ranking_scores(self, X: np.ndarray) -> np.ndarray:
        """Return scikit-learn's score for an ROC curve, signed to favour the first class."""
        sign = 1 if self._columns()[-1] == 0 else -1

        def block(rows: np.ndarray) -> np.ndarray:
            values = self._own_scores(rows)
            return sign * (values if values.ndim == 1 else values[:, -1])

        return by_blocks(block, X)

    def pair_signal(self, X: np.ndarray) -> np.ndarray:
        """Return a signal for two classes, with the sign of its answers and its scores' order."""

        def block(rows: np.ndarray) -> np.ndarray:
            scores = self._class_scores(rows)
            lead = scores[:, 0] - scores[:, 1]
            sign = np.where(self._answers(rows) == 0, 1, -1)
            # Rows on which it overrules its scores stand next to zero, in their scores' order.
            next_to_zero = sign * 1e-100 / (1 + np.abs(lead))
            return np.where(sign * lead > 0, lead, next_to_zero)

        return by_blocks(block, X)

    def _signals(self, X: np.ndarray) -> np.ndarray:
        if not len(self.names):
            return np.reshape(self.estimator.predict(X[:, 1:].copy()), (-1, 1))
        scores = self._class_scores(X)
        scores[np.arange(len(X)), self._answers(X)] = np.nextafter(scores.max(axis=1), np.inf)
        return scores

    def _class_scores(self, X: np.ndarray) -> np.ndarray:
        """Return its scores with a column for each of the run's classes, in the run's order."""
        values = self._own_scores(X)
        if values.ndim == 1:
            values = np.column_stack([-values, values]) / 2
        columns = self._columns()
        scores = np.zeros((len(X), len(self.names)))
        if values.shape[1] == len(columns):  # an SVC may score pairs of classes instead
            scores[:] = values.min(axis=1, keepdims=True)
            scores[:, columns] = values
        return scores

    def _own_scores(self, X: np.ndarray) -> np.ndarray:
        """Return its decision function, or else its probabilities, or else its one-hot answers."""
        for method in ("decision_function", "predict_proba"):
            if hasattr(self.estimator, method):
                return getattr(self.estimator, method)(X[:, 1:].copy())
        return np.eye(len(self.names))[self._answers(X)][:, self._columns()]

    def _answers(self, X: np.ndarray) -> np.ndarray:
        return self._positions(self.estimator.predict(X[:, 1:].copy()))

    def _columns(self) -> np.ndarray:
        """Return the position in `names` of the class of each column of its own scores."""
        return self._positions(getattr(self.estimator, "classes_", np.sort(self.names)))

    def _positions(self, labels: np.ndarray) -> np.ndarray:
        return (np.asarray(labels)[:, None] == self.names).argmax(axis=1)
