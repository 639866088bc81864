"""A scikit-learn classifier or regressor as a learner. It deals with many classes its own way."""

from collections.abc import Callable
from functools import partial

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


def fit(template: Estimator, problem: Classes) -> Fitted:
    estimator = fitted.fit_seeded(template, problem.X[:, 1:], problem.labels, problem.seed)
    apply = partial(by_blocks, partial(_signals, estimator, problem.count))
    return Fitted(apply, lambda: fitted.dump(estimator) | {"classes": np.array(problem.count)})


def restore(template: Estimator, arrays: Arrays) -> Callable[[np.ndarray], np.ndarray]:
    estimator = fitted.load(arrays, template)
    return partial(by_blocks, partial(_signals, estimator, int(arrays["classes"])))


def _signals(estimator: object, count: int, X: np.ndarray) -> np.ndarray:
    """Its scores, with its own answer first among them, so that it breaks ties as it always does."""
    answers = estimator.predict(X[:, 1:])  # type: ignore[attr-defined]
    if not count:
        return np.reshape(answers, (-1, 1))
    scores, known = np.zeros((len(X), count)), getattr(estimator, "classes_", np.arange(count))
    score = getattr(estimator, "decision_function", None) or getattr(
        estimator, "predict_proba", None
    )
    values = score(X[:, 1:]) if score else np.eye(count)[answers][:, known]
    if values.ndim == 1:
        values = np.column_stack([-values, values]) / 2
    if values.shape[1] == len(known):
        scores[:] = values.min(axis=1, keepdims=True)
        scores[:, known] = values
    rows = np.arange(len(X))
    scores[rows, answers] = np.nextafter(scores.max(axis=1), np.inf)
    return scores
