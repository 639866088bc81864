"""A scikit-learn classifier or regressor as a learner. It deals with many classes its own way."""

from collections.abc import Callable
from contextlib import suppress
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
    apply = partial(by_blocks, partial(_signals, estimator, names))
    return Fitted(apply, lambda: fitted.dump(estimator) | {"classes": names})


def restore(template: Estimator, arrays: Arrays) -> Callable[[np.ndarray], np.ndarray]:
    estimator = fitted.load(arrays, template)
    return partial(by_blocks, partial(_signals, estimator, arrays["classes"]))


def _signals(estimator: Estimator, names: np.ndarray, X: np.ndarray) -> np.ndarray:
    """Its scores, with its own answer first among them, so that it breaks its own ties."""
    said = estimator.predict(X[:, 1:].copy())
    if not len(names):
        return np.reshape(said, (-1, 1))

    def positions(labels: np.ndarray) -> np.ndarray:
        return (np.asarray(labels)[:, None] == names).argmax(axis=1)

    answers, known = positions(said), positions(getattr(estimator, "classes_", np.sort(names)))
    score = getattr(estimator, "decision_function", None) or getattr(
        estimator, "predict_proba", None
    )
    scores = np.zeros((len(X), len(names)))
    values = score(X[:, 1:].copy()) if score else np.eye(len(names))[answers][:, known]
    if values.ndim == 1:
        values = np.column_stack([-values, values]) / 2
    if values.shape[1] == len(known):
        scores[:] = values.min(axis=1, keepdims=True)
        scores[:, known] = values
    rows = np.arange(len(X))
    scores[rows, answers] = np.nextafter(scores.max(axis=1), np.inf)
    return scores
