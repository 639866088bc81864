"""What a `transform` is to the rest of Pocketline, and the three ways to write one.

- A function `(X, *, options)` that treats each row by itself.
- A scikit-learn transformer, which is fitted on the training rows.
- A module of this folder, with `fit(X, seed, *, options)`, the arrays that fix it;
  `apply(X, arrays)`; and `width(features, *, options)`, the number of columns that it makes.
  It may set the other fields of `Transform` too: a function by its name, a flag in capitals.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from types import ModuleType

import numpy as np

from pipeline.code.options import Options, Parameters, option_parameters, with_declarations
from pipeline.errors import PocketlineError
from pipeline.scikit import archives
from pipeline.scikit.fitting import Estimator, fit_seeded, unset_seeds
from pipeline.storage.arrays import Arrays
from pipeline.system.blocks import require_independent_rows


@dataclass(frozen=True)
class FittedTransform:
    """A transform that is ready to be applied to rows."""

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


def parameters(source: object) -> Parameters:
    """Return the options that a transform's module, class or function takes."""
    if isinstance(source, ModuleType):
        return option_parameters(source.fit)
    return option_parameters(_require_callable(source))


def transform(source: object, options: Options) -> Transform:
    """Return the transform that a module, class or function makes with these options."""
    if isinstance(source, ModuleType):
        return _from_module(source, options)
    if isinstance(source, type):
        return _from_transformer(source(**options))
    return _from_function(partial(_require_callable(source), **options))


def as_matrix(returned: object, rows: int, returned_by: str) -> np.ndarray:
    """Return a user's function's result as floats, with a row for each that it was given."""
    if hasattr(returned, "toarray"):  # a sparse matrix
        returned = returned.toarray()
    Z = np.asarray(returned)
    if Z.ndim not in (1, 2) or len(Z) != rows or Z.dtype.kind not in "biuf":
        raise PocketlineError(
            f"{returned_by} returned an array of shape {Z.shape} and type {Z.dtype} for {rows} "
            "rows. Return a row of numbers for each."
        )
    if Z.dtype != np.float32:
        Z = Z.astype(float, copy=False)
    return Z.reshape(rows, -1)


def _require_callable(source: object) -> Callable[..., object]:
    if not callable(source):
        raise PocketlineError("It is not a transform. Name a function, or a scikit-learn class.")
    return source


def _apply_to_copy(function: Callable[[np.ndarray], object], X: np.ndarray) -> np.ndarray:
    """Apply a user's function, which may change the rows that it is given."""
    return as_matrix(function(X.copy()), len(X), "The transform")


def _from_function(function: Callable[[np.ndarray], object]) -> Transform:
    fitted = FittedTransform(apply=partial(_apply_to_copy, function), arrays=lambda: {})

    def fit(X: np.ndarray, labels: np.ndarray, seed: int) -> FittedTransform:
        require_independent_rows(fitted.apply, X, "The transform")
        return fitted

    return Transform(fit=fit, restore=lambda arrays: fitted, learns=False)


def _from_module(module: ModuleType, options: Options) -> Transform:
    def restore(arrays: Arrays) -> FittedTransform:
        return FittedTransform(apply=lambda X: module.apply(X, arrays), arrays=lambda: arrays)

    def fit(X: np.ndarray, labels: np.ndarray, seed: int) -> FittedTransform:
        return restore(module.fit(X, seed, **options))

    with_defaults = Transform(fit=fit, restore=restore, width=partial(module.width, **options))
    return with_declarations(with_defaults, module, "fit", "restore", "width")


def _from_transformer(template: Estimator) -> Transform:
    if not hasattr(template, "transform"):
        raise PocketlineError(f"{type(template).__name__} has no `transform`. Name a transformer.")

    def as_arrays(estimator: Estimator) -> Arrays:
        arrays = archives.dump(estimator)
        archives.load(arrays, template)  # if it cannot be loaded, fail now and not in `predict`
        return arrays

    def as_fitted(estimator: Estimator) -> FittedTransform:
        apply = partial(_apply_to_copy, estimator.transform)
        return FittedTransform(apply=apply, arrays=partial(as_arrays, estimator))

    def fit(X: np.ndarray, labels: np.ndarray, seed: int) -> FittedTransform:
        return as_fitted(fit_seeded(template, X.copy(), labels.copy(), seed))

    def restore(arrays: Arrays) -> FittedTransform:
        return as_fitted(archives.load(arrays, template))

    return Transform(fit=fit, restore=restore, random=bool(unset_seeds(template)))
