"""From features to what a learner sees: preparation steps, the transform, and then x₀ = 1.

To add a step, subclass `PreparationStep` and list it in `_STEPS`. Then have `preparation_steps` in
`pipeline/stages/sample.py` return a function that fits it.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from pipeline.errors import PocketlineError
from pipeline.storage.arrays import Arrays
from pipeline.system.blocks import by_blocks
from pipeline.training.points import with_bias
from pipeline.transforms.transform import FittedTransform, Transform


@dataclass(frozen=True)
class PreparationStep(ABC):
    """A change to each feature that has been fitted on the training rows.

    Its fields are arrays. Models store them under the fields' names, which so must not change.
    """

    @abstractmethod
    def apply(self, X: np.ndarray) -> np.ndarray:
        """Return the changed features, and leave X as it is."""

    def depends_on_rows(self, X: np.ndarray) -> bool:
        """Return whether X could come out otherwise had the step been fitted on a part of X."""
        return True

    @classmethod
    def stored_names(cls) -> dict[str, str]:
        """Return the name under which a model stores each field, beside the transform's arrays."""
        return {field.name: f"{cls.__name__}.{field.name}" for field in fields(cls)}


class AffineStep(PreparationStep):
    """A step that only shifts and scales, so that a line after it is a line before it too."""

    @abstractmethod
    def weights_before(self, W: np.ndarray) -> np.ndarray:
        """Return weights, for the units before this step, that act as the rows of W do after it."""


FitStep = Callable[[np.ndarray], PreparationStep]
"""Returns a step that is fitted on these training rows. Bind any options with `partial`."""


@dataclass(frozen=True)
class Imputation(AffineStep):
    """Puts a feature's mean in the place of each missing value."""

    fill: np.ndarray

    @classmethod
    def fit(cls, X: np.ndarray) -> Self:
        is_known = ~np.isnan(X)
        means = X.sum(axis=0, where=is_known) / is_known.sum(axis=0).clip(1)
        return cls(fill=_within_range(means, X))

    def apply(self, X: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(X), self.fill, X) if _has_missing_values(X) else X

    def weights_before(self, W: np.ndarray) -> np.ndarray:
        return W

    def depends_on_rows(self, X: np.ndarray) -> bool:
        return _has_missing_values(X)

    @classmethod
    def stored_names(cls) -> dict[str, str]:
        return {"fill": "fill"}


@dataclass(frozen=True)
class Standardization(AffineStep):
    """Gives each feature a mean of 0, and a standard deviation of 1 unless it is constant."""

    mean: np.ndarray
    scale: np.ndarray

    @classmethod
    def fit(cls, X: np.ndarray) -> Self:
        mean = _within_range(X.mean(axis=0, dtype=float), X)
        varies = np.ptp(X, axis=0) > 0
        scale = np.where(varies, X.std(axis=0, dtype=float), 1)
        return cls(mean=mean.astype(X.dtype), scale=scale.astype(X.dtype))

    def apply(self, X: np.ndarray) -> np.ndarray:
        return (X - self.mean) / self.scale

    def weights_before(self, W: np.ndarray) -> np.ndarray:
        slopes = W[:, 1:].astype(float) / self.scale
        bias = W[:, 0] - slopes @ self.mean.astype(float)
        return np.column_stack([bias, slopes])

    @classmethod
    def stored_names(cls) -> dict[str, str]:
        return {"mean": "mean", "scale": "scale"}


_STEPS: tuple[type[PreparationStep], ...] = (Imputation, Standardization)
"""In the order in which they are applied."""


@dataclass(frozen=True)
class Preparation:
    """The fitted steps and transform. Call it on features to get the rows that a learner sees."""

    steps: list[PreparationStep]
    transform: FittedTransform
    is_affine: bool
    """Whether it only shifts and scales, so that a linear model is linear in the features too."""
    depends_on_rows: bool = True
    """Whether other training rows could have given another, so that each fold must fit its own."""

    @classmethod
    def fit(
        cls,
        X: np.ndarray,
        labels: np.ndarray,
        *,
        steps: Sequence[FitStep],
        transform: Transform,
        seed: int,
    ) -> Self:
        """Fit the steps and then the transform on X, which must hold training rows only."""
        fitted = []
        depends_on_rows = transform.learns
        for fit_step in steps:
            step = fit_step(X)
            depends_on_rows = depends_on_rows or step.depends_on_rows(X)
            fitted.append(step)
            X = step.apply(X)
        places = [_STEPS.index(type(step)) for step in fitted]
        assert places == sorted(places), "`restore` applies the steps in the order of _STEPS"
        is_affine = _are_affine(fitted, transform)
        return cls(fitted, transform.fit(X, labels, seed), is_affine, depends_on_rows)

    @classmethod
    def restore(cls, arrays: Arrays, transform: Transform) -> Self:
        """Return the preparation whose `arrays` a model stored."""
        steps = []
        for step_type in _STEPS:
            names = step_type.stored_names()
            if all(name in arrays for name in names.values()):
                steps.append(step_type(**{field: arrays[name] for field, name in names.items()}))
        return cls(steps, transform.restore(arrays), _are_affine(steps, transform))

    @property
    def arrays(self) -> Arrays:
        """All that `restore` needs."""
        arrays: Arrays = {}
        for step in self.steps:
            arrays |= {name: getattr(step, field) for field, name in step.stored_names().items()}
        return arrays | self.transform.arrays()

    def __call__(self, X: np.ndarray) -> np.ndarray:
        """Return the prepared rows. Refuse any that hold NaN, or could overflow in training."""
        return by_blocks(lambda rows: _checked(self.unchecked(rows)), X, values=2**16)

    def unchecked(self, X: np.ndarray) -> np.ndarray:
        """Return the prepared rows, whatever values they hold."""
        with np.errstate(all="ignore"):
            for step in self.steps:
                X = step.apply(X)
            return with_bias(self.transform.apply(X))

    def filled(self, X: np.ndarray) -> np.ndarray:
        """Return the features in their own units, with any missing values filled in."""
        for step in self.steps:
            if isinstance(step, Imputation):
                return step.apply(X)
        return X

    def weights_for_features(self, W: np.ndarray) -> np.ndarray:
        """Return weights that give, on the features themselves, the signals of the rows of W.

        Column 0 is the bias. There are such weights only if it `is_affine`.
        """
        for step in reversed(self.steps):
            assert isinstance(step, AffineStep)
            W = step.weights_before(W)
        return W


def _are_affine(steps: list[PreparationStep], transform: Transform) -> bool:
    return transform.is_identity and all(isinstance(step, AffineStep) for step in steps)


def _checked(Z: np.ndarray) -> np.ndarray:
    largest = 3e11 if Z.dtype == np.float32 else 3e92
    if Z.max(initial=0) < largest and Z.min(initial=0) > -largest:
        return Z
    if np.isnan(Z).any() and not np.isinf(Z).any():
        raise PocketlineError(
            "Some features are NaN. Fill in the inputs' missing values, or make your own function "
            "give numbers for every row."
        )
    raise PocketlineError(
        "The features are too large to multiply without overflow. "
        "Set standardize=true, or lower transform.degree."
    )


def _within_range(means: np.ndarray, X: np.ndarray) -> np.ndarray:
    """Return the means, each clipped to the range of its column.

    A constant's mean may be off by a rounding, which a learner would take for a feature.
    """
    return np.fmin(np.fmax(means, np.fmin.reduce(X)), np.fmax.reduce(X))


def _has_missing_values(X: np.ndarray) -> bool:
    return bool(np.isnan(X.max(initial=0)))  # this needs no array of X's size
