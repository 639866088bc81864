"""A scikit-learn classifier or regressor as a learner. It deals with many classes its own way."""

from contextlib import suppress
from dataclasses import dataclass
from typing import cast

import numpy as np

from pipeline.errors import PocketlineError
from pipeline.scikit import archives
from pipeline.scikit.fitting import Estimator, fit_seeded, unset_seeds
from pipeline.storage.arrays import Arrays
from pipeline.system.blocks import by_blocks
from pipeline.training.budget import Budget
from pipeline.training.learner import Learner, TrainingSet
from pipeline.training.predictors import Predictor
from pipeline.training.split import Split, Voting
from pipeline.training.trajectory import ModelList, Trajectory


@dataclass(frozen=True, kw_only=True)
class EstimatorLearner(Learner):
    template: Estimator
    """The estimator with its options set. Each training fits a copy."""

    @classmethod
    def of(cls, estimator: object) -> "EstimatorLearner":
        """Return the learner of a classifier or regressor, and refuse anything else."""
        from sklearn.base import BaseEstimator, is_classifier, is_regressor

        is_estimator = isinstance(estimator, BaseEstimator)
        if not (is_estimator and (is_classifier(estimator) or is_regressor(estimator))):
            raise PocketlineError(
                f"{type(estimator).__name__} is not a scikit-learn classifier or regressor. A "
                "class of your own must derive from BaseEstimator, after ClassifierMixin or "
                "RegressorMixin."
            )
        template = cast("Estimator", estimator)
        return cls(
            template=template,
            seeded=bool(unset_seeds(template)),
            iterative=False,
            fits_classes=is_classifier(template),
            fits_real_targets=not is_classifier(template),
        )

    def train(self, training_set: TrainingSet, budgets: list[Budget]) -> Trajectory:
        """Fit it on the data's own labels, which an option such as `class_weight` may name."""
        split = training_set.split
        names = _as_the_data_has_them(split.task.classes)
        y = names[split.labels] if split.task.classes else split.labels.copy()
        estimator = fit_seeded(self.template, split.X[:, 1:].copy(), y, training_set.seed)
        return ModelList.solved(split, EstimatorPredictor(estimator, names))

    def restore_model(self, arrays: Arrays, voting: Voting) -> Predictor:
        return EstimatorPredictor(archives.load(arrays, self.template), arrays["classes"])


def _as_the_data_has_them(classes: tuple[str, ...]) -> np.ndarray:
    """Return the class names, as integers if they all are."""
    names = np.array(classes)
    with suppress(ValueError, OverflowError):
        numbers = names.astype(int)
        if not classes or (numbers.astype(str) == names).all():
            return numbers
    return names


@dataclass(eq=False)
class EstimatorPredictor(Predictor):
    """A fitted estimator, with a signal for each class.

    Its answer need not be the class that it scores highest: it may break ties, or have a
    threshold of its own. The signals always give its answer, so they do not always rank the rows
    as its scores do.
    """

    estimator: Estimator
    names: np.ndarray
    """The run's classes, as the estimator knows them; empty for regression."""
    voting: Voting = "ovr"

    def as_arrays(self) -> Arrays:
        return archives.dump(self.estimator) | {"classes": self.names}

    def signals(self, X: np.ndarray) -> np.ndarray:
        return by_blocks(self._signals, X)

    def ranking_scores(self, split: Split) -> np.ndarray:
        """Return scikit-learn's score for an ROC curve, signed to favour the first class."""
        sign = 1 if self._columns()[-1] == 0 else -1

        def block(rows: np.ndarray) -> np.ndarray:
            values = self._own_scores(rows)
            return sign * (values if values.ndim == 1 else values[:, -1])

        return by_blocks(block, split.X)

    def signals_for_metrics(self, split: Split) -> np.ndarray:
        """For two classes, return a signal with the sign of its answers and its scores' order."""
        if not split.task.is_binary:
            return super().signals_for_metrics(split)

        def block(rows: np.ndarray) -> np.ndarray:
            scores = self._class_scores(rows)
            lead = scores[:, 0] - scores[:, 1]
            sign = np.where(self._answers(rows) == 0, 1, -1)
            # Rows on which it overrules its scores stand next to zero, in their scores' order.
            next_to_zero = sign * 1e-100 / (1 + np.abs(lead))
            return np.where(sign * lead > 0, lead, next_to_zero)

        return by_blocks(block, split.X)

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
