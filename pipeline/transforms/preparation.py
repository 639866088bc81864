"""From features to what a learner sees: fill gaps, standardise, transform, and add x₀ = 1."""

from dataclasses import dataclass

import numpy as np

from pipeline.errors import PocketlineError
from pipeline.storage.folders import Arrays
from pipeline.system.parallel import by_blocks
from pipeline.training.points import with_bias
from pipeline.transforms.contract import FittedTransform, Transform


@dataclass(frozen=True)
class Preparation:
    scaling: Arrays
    """Each feature's `fill` for a gap, and its `mean` and `scale`, as far as they are used."""
    transform: FittedTransform
    depends_on_rows: bool = True
    """Whether other training rows could have given another, so that each fold must fit its own."""

    @classmethod
    def fit(
        cls, X: np.ndarray, labels: np.ndarray, *, gaps: bool, standardize: bool,
        transform: Transform, seed: int,
    ) -> "Preparation":  # fmt: skip
        """X must hold training rows only."""
        scaling = {}
        has_gaps = gaps and bool(np.isnan(X.max(initial=0)))
        if gaps:
            known = ~np.isnan(X)
            scaling["fill"] = _within(X, X.sum(axis=0, where=known) / known.sum(axis=0).clip(1))
            X = _filled(X, scaling)
        if standardize:
            varies = np.ptp(X, axis=0) > 0
            scaling["mean"] = _within(X, X.mean(axis=0, dtype=float)).astype(X.dtype)
            scaling["scale"] = np.where(varies, X.std(axis=0, dtype=float), 1).astype(X.dtype)
            X = (X - scaling["mean"]) / scaling["scale"]
        is_scaled = any(key != "fill" for key in scaling)
        depends_on_rows = has_gaps or is_scaled or transform.learns
        return cls(scaling, transform.fit(X, labels, seed), depends_on_rows)

    @classmethod
    def restore(cls, arrays: Arrays, transform: Transform) -> "Preparation":
        scaling: Arrays = {key: arrays[key] for key in ("fill", "mean", "scale") if key in arrays}
        return cls(scaling, transform.restore(arrays))

    @property
    def arrays(self) -> Arrays:
        return self.scaling | self.transform.arrays()

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return by_blocks(self._checked, X, values=2**16)

    def filled(self, X: np.ndarray) -> np.ndarray:
        return _filled(X, self.scaling)

    def unstandardized(self, W: np.ndarray) -> np.ndarray:
        """Return weights that give, on the features themselves, the signals of the rows of W.

        Column 0 is the bias. There must be no transform.
        """
        if "mean" not in self.scaling:
            return W
        slopes = W[:, 1:].astype(float) / self.scaling["scale"]
        bias = W[:, 0] - slopes @ self.scaling["mean"].astype(float)
        return np.column_stack([bias, slopes])

    def unchecked(self, X: np.ndarray) -> np.ndarray:
        X = self.filled(X)
        with np.errstate(all="ignore"):
            if "mean" in self.scaling:
                X = (X - self.scaling["mean"]) / self.scaling["scale"]
            return with_bias(self.transform.apply(X))

    def _checked(self, X: np.ndarray) -> np.ndarray:
        Z = self.unchecked(X)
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


def _within(X: np.ndarray, means: np.ndarray) -> np.ndarray:
    """A constant's mean may be off by a rounding, which a learner would take for a feature."""
    return np.fmin(np.fmax(means, np.fmin.reduce(X)), np.fmax.reduce(X))


def _filled(X: np.ndarray, scaling: Arrays) -> np.ndarray:
    has_gaps = "fill" in scaling and np.isnan(X.max(initial=0))
    return np.where(np.isnan(X), scaling["fill"], X) if has_gaps else X
