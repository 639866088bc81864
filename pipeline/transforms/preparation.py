"""From features to what a learner sees: standardise, transform, and put x₀ = 1 in front."""

from dataclasses import dataclass

import numpy as np

from pipeline.errors import PocketlineError
from pipeline.learners.points import with_bias
from pipeline.storage.fitted import Fitted
from pipeline.storage.folders import Arrays
from pipeline.storage.parallel import by_blocks
from pipeline.transforms.contract import Transform


@dataclass(frozen=True)
class Preparation:
    scaling: Arrays
    """The mean and scale of each feature; empty if they are not standardised."""
    transform: Fitted

    @classmethod
    def fit(
        cls, X: np.ndarray, labels: np.ndarray, standardize: bool, transform: Transform, seed: int
    ) -> "Preparation":
        """X must hold training rows only."""
        scaling = {}
        if standardize:
            varies = np.ptp(X, axis=0) > 0
            scaling["mean"] = X.mean(axis=0, dtype=float).astype(X.dtype)
            scaling["scale"] = np.where(varies, X.std(axis=0, dtype=float), 1).astype(X.dtype)
            X = (X - scaling["mean"]) / scaling["scale"]
        return cls(scaling, transform.fit(X, labels, seed))

    @classmethod
    def restore(cls, arrays: Arrays, transform: Transform) -> "Preparation":
        scaling: Arrays = {key: arrays[key] for key in ("mean", "scale") if key in arrays}
        return cls(scaling, transform.restore(arrays))

    @property
    def arrays(self) -> Arrays:
        return self.scaling | self.transform.arrays()

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return by_blocks(self._checked, X, values=2**16)

    def unchecked(self, X: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            if self.scaling:
                X = (X - self.scaling["mean"]) / self.scaling["scale"]
            return with_bias(self.transform.apply(X))

    def _checked(self, X: np.ndarray) -> np.ndarray:
        Z = self.unchecked(X)
        largest = 3e11 if Z.dtype == np.float32 else 3e92
        if Z.max(initial=0) < largest and Z.min(initial=0) > -largest:
            return Z
        if np.isnan(Z).any() and not np.isinf(Z).any():
            raise PocketlineError(
                "Some features are NaN. Make your own function give numbers for every row."
            )
        raise PocketlineError(
            "The features are too large to multiply without overflow. "
            "Set standardize=true, or lower transform.degree."
        )
