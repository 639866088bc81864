"""From features to what a learner sees: some `Step`s, then the transform, and then x₀ = 1.

To add a step, subclass `Step`, list it in `_STEPS`, and give `Preparation.fit` a keyword for it.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from pipeline.errors import PocketlineError
from pipeline.storage.arrays import Arrays
from pipeline.system.blocks import by_blocks
from pipeline.training.points import with_bias
from pipeline.transforms.transform import FittedTransform, Transform


@dataclass(frozen=True)
class Step(ABC):
    """A change to each feature that is fitted on the training rows.

    Its fields are arrays. Models store them under the fields' names, which so must not change.
    """

    @classmethod
    @abstractmethod
    def fit(cls, X: np.ndarray) -> Self:
        """Return the step for these training rows."""

    @abstractmethod
    def apply(self, X: np.ndarray) -> np.ndarray:
        """Return the changed features, and leave X as it is."""

    @abstractmethod
    def weights_before(self, W: np.ndarray) -> np.ndarray:
        """Return weights, for the units before this step, that act as the rows of W do after it."""

    @classmethod
    def depends_on_rows(cls, X: np.ndarray) -> bool:
        """Return whether X could come out otherwise if the step were fitted on a part of X."""
        return True


@dataclass(frozen=True)
class Imputation(Step):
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

    @classmethod
    def depends_on_rows(cls, X: np.ndarray) -> bool:
        return _has_missing_values(X)


@dataclass(frozen=True)
class Standardization(Step):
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


_STEPS: tuple[type[Step], ...] = (Imputation, Standardization)
"""In the order in which they are applied."""


@dataclass(frozen=True)
class Preparation:
    """The fitted steps and transform. Call it on features to get the rows that a learner sees."""

    steps: list[Step]
    transform: FittedTransform
    depends_on_rows: bool = True
    """Whether other training rows could have given another, so that each fold must fit its own."""

    @classmethod
    def fit(
        cls,
        X: np.ndarray,
        labels: np.ndarray,
        *,
        impute: bool,
        standardize: bool,
        transform: Transform,
        seed: int,
    ) -> Self:
        """Fit on X, which must hold training rows only. `impute` fills in missing values."""
        is_wanted = {Imputation: impute, Standardization: standardize}
        steps = []
        depends_on_rows = transform.learns
        for step_type in _STEPS:
            if is_wanted[step_type]:
                depends_on_rows = depends_on_rows or step_type.depends_on_rows(X)
                step = step_type.fit(X)
                steps.append(step)
                X = step.apply(X)
        return cls(steps, transform.fit(X, labels, seed), depends_on_rows)

    @classmethod
    def restore(cls, arrays: Arrays, transform: Transform) -> Self:
        """Return the preparation whose `arrays` a model stored."""
        steps = []
        for step_type in _STEPS:
            names = [field.name for field in fields(step_type)]
            if all(name in arrays for name in names):
                steps.append(step_type(**{name: arrays[name] for name in names}))
        return cls(steps, transform.restore(arrays))

    @property
    def arrays(self) -> Arrays:
        """All that `restore` needs."""
        arrays: Arrays = {}
        for step in self.steps:
            arrays |= vars(step)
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

    def unstandardized(self, W: np.ndarray) -> np.ndarray:
        """Return weights that give, on the features themselves, the signals of the rows of W.

        Column 0 is the bias. There must be no transform.
        """
        for step in reversed(self.steps):
            W = step.weights_before(W)
        return W


def _checked(Z: np.ndarray) -> np.ndarray:
    largest = 3e11 if Z.dtype == np.float32 else 3e92
    if Z.max(initial=0) < largest and Z.min(initial=0) > -largest:
        return Z
    if np.isnan(Z).any() and not np.isinf(Z).any():
        raise PocketlineError(
            "Some features are NaN. Fill the gaps in the inputs, or make your own function "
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
