"""What a `transform` is to the rest of Pocketline, and the three ways to write one.

- A function `(X, *, options)` that treats each row by itself.
- A scikit-learn transformer, which is fitted on the training rows.
- A module of this folder, with `fit(X, seed, *, options)`, the arrays that fix it;
  `apply(X, arrays)`; and `width(features, *, options)`, the number of columns that it makes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from types import ModuleType

import numpy as np

from pipeline.code.options import Options, Parameters, as_declared, keywords
from pipeline.errors import PocketlineError
from pipeline.scikit import archives
from pipeline.scikit.fitting import Estimator, fit_seeded, unset_seeds
from pipeline.storage.folders import Arrays
from pipeline.system.parallel import row_by_row


@dataclass(frozen=True)
class FittedTransform:
    apply: Callable[[np.ndarray], np.ndarray]
    arrays: Callable[[], Arrays]
    """Returns all that it takes to make it again. Cross-validation never asks."""


@dataclass(frozen=True, kw_only=True)
class Transform:
    """A transform with its options set."""

    fit: Callable[[np.ndarray, np.ndarray, int], FittedTransform]
    """Takes training rows, their labels and a seed."""
    restore: Callable[[Arrays], FittedTransform]
    width: Callable[[int], int] = lambda features: features
    """How many columns it makes, as far as can be told beforehand."""
    terms: Callable[[list[str], Arrays], list[str]] = lambda names, arrays: []
    """Names for its columns, if they have any."""
    random: bool = False
    learns: bool = True
    """It depends on the rows that it is fitted on."""
    is_identity: bool = False
    """It leaves the features as they are, so that each weight belongs to one of them."""


def parameters(written: object) -> Parameters:
    return keywords(written.fit if isinstance(written, ModuleType) else _callable(written))


def transform(written: object, options: Options) -> Transform:
    if isinstance(written, ModuleType):
        return _of_module(written, options)
    if isinstance(written, type):
        return _of_transformer(written(**options))
    apply = partial(_callable(written), **options)
    fixed = FittedTransform(lambda X: as_matrix(apply(X.copy()), len(X), "The transform"), dict)

    def fit(X: np.ndarray, labels: np.ndarray, seed: int) -> FittedTransform:
        row_by_row(fixed.apply, X, "The transform")
        return fixed

    return Transform(fit=fit, restore=lambda arrays: fixed, learns=False)


def as_matrix(made: object, rows: int, maker: str) -> np.ndarray:
    """What a user's function returned, as one row of numbers for each that it was given."""
    Z = np.asarray(made.toarray() if hasattr(made, "toarray") else made)
    if Z.ndim not in (1, 2) or len(Z) != rows or Z.dtype.kind not in "biuf":
        raise PocketlineError(
            f"{maker} returned an array of shape {Z.shape} and type {Z.dtype} for {rows} rows. "
            "Return a row of numbers for each."
        )
    return (Z if Z.dtype == np.float32 else Z.astype(float, copy=False)).reshape(rows, -1)


def _callable(written: object) -> Callable[..., object]:
    if not callable(written):
        raise PocketlineError("It is not a transform. Name a function, or a scikit-learn class.")
    return written


def _of_module(module: ModuleType, options: Options) -> Transform:
    def restore(arrays: Arrays) -> FittedTransform:
        return FittedTransform(lambda X: module.apply(X, arrays), lambda: arrays)

    part = Transform(
        fit=lambda X, labels, seed: restore(module.fit(X, seed, **options)),
        restore=restore,
        width=partial(module.width, **options),
    )
    return as_declared(part, module, "fit", "restore", "width")


def _of_transformer(template: Estimator) -> Transform:
    if not hasattr(template, "transform"):
        raise PocketlineError(f"{type(template).__name__} has no `transform`. Name a transformer.")

    def wrap(estimator: Estimator) -> FittedTransform:
        def arrays() -> Arrays:
            archives.load(
                stored := archives.dump(estimator), template
            )  # or fail now, not in `predict`
            return stored

        return FittedTransform(
            lambda X: as_matrix(estimator.transform(X.copy()), len(X), "The transform"), arrays
        )

    return Transform(
        fit=lambda X, labels, seed: wrap(fit_seeded(template, X.copy(), labels.copy(), seed)),
        restore=lambda arrays: wrap(archives.load(arrays, template)),
        random=bool(unset_seeds(template)),
    )
