"""What is learned from rows, whether by a learner or a transform, and how it is stored."""

import io
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from typing import Protocol

import numpy as np

from pipeline.errors import PocketlineError, brief, explain
from pipeline.storage.folders import Arrays
from pipeline.storage.trees import trees_are_sound
from pipeline.storage.trust import declared_classes, full_name, trusted_names

_VERSION_IN_SCHEMA = re.compile(r'"_sklearn_version": \{[^{}]*?"content": "\\"([\w.+]+)')


@dataclass(frozen=True)
class Fitted:
    apply: Callable[[np.ndarray], np.ndarray]
    arrays: Callable[[], Arrays]
    """All that it takes to make it again. Cross-validation never asks."""
    is_linear: bool = False
    """It is a weight matrix, `w` among its arrays, and needs no learner's code to be applied."""


class Estimator(Protocol):
    """scikit-learn's interface. A model has `predict`, and a transformer `transform`."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> object: ...
    def predict(self, X: np.ndarray) -> np.ndarray: ...
    def transform(self, X: np.ndarray) -> np.ndarray: ...
    def get_params(self) -> dict[str, object]: ...
    def set_params(self, **params: object) -> object: ...


def open_seeds(estimator: Estimator) -> list[str]:
    """Its `random_state`, and those of the estimators inside it, unless the user has set them."""
    params = estimator.get_params()
    return [key for key, value in params.items() if key.endswith("random_state") and value is None]


def fit_seeded(template: Estimator, X: np.ndarray, y: np.ndarray, seed: int) -> Estimator:
    from sklearn.base import clone

    estimator = clone(template)
    estimator.set_params(**dict.fromkeys(open_seeds(estimator), seed))
    estimator.fit(X, y)
    return estimator


def dump(estimator: Estimator) -> Arrays:
    from skops.io import dumps

    return {"skops": np.frombuffer(dumps(estimator), np.uint8)}


def load(arrays: Arrays, template: Estimator) -> Estimator:
    """Return the stored estimator, which must be a fitted copy of the declared `template`."""
    from skops.io import get_untrusted_types, loads

    data = arrays["skops"].tobytes()
    names = get_untrusted_types(data=data)
    declared = full_name(type(template))
    untrusted = sorted(set(names) - trusted_names(template))
    if untrusted:
        raise PocketlineError(
            f"The fitted estimator holds {brief(untrusted)}, which {declared} does not declare, "
            "so it is not loaded. If its `fit` really makes that, name a subclass in conf/ that "
            f"has the attribute trusted_types = {untrusted}."
        )
    estimator = loads(data, trusted=names)
    stored = full_name(type(estimator))
    if stored not in declared_classes(template):
        raise PocketlineError(
            f"The file holds a {stored}, and conf/ declares a {declared}. "
            "Declare the estimator that it was trained with, or train it again."
        )
    if not trees_are_sound(estimator):
        raise PocketlineError(
            "The fitted estimator is damaged: a tree in it points outside itself. Train it again."
        )
    return estimator


@contextmanager
def naming_version(archives: list[np.ndarray]) -> Iterator[None]:
    """If the block fails, say so where another scikit-learn wrote one of these skops archives."""
    try:
        yield
    except Exception as error:
        installed = version("scikit-learn")
        writers = {found for archive in archives for found in _versions_in(archive)}
        others = sorted(writers - {installed})
        if not others:
            raise
        raise PocketlineError(
            f"This model was stored by scikit-learn {others[0]}, and does not work with "
            f"{installed}, which is installed. Install scikit-learn=={others[0]}, or train it "
            f"again. The failure was: {explain(error)}"
        ) from error


def _versions_in(archive: np.ndarray) -> list[str]:
    """Return the version that each scikit-learn estimator in it recorded, without loading any."""
    try:
        with zipfile.ZipFile(io.BytesIO(archive.tobytes())) as files:
            return _VERSION_IN_SCHEMA.findall(files.read("schema.json").decode())
    except (zipfile.BadZipFile, KeyError, ValueError) as error:
        raise PocketlineError("The fitted estimator is damaged. Train it again.") from error
