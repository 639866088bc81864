"""From features to what a learner sees: standardise, transform, and put x₀ = 1 in front."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pipeline.components import find, options_of
from pipeline.errors import PocketlineError
from pipeline.learners.points import with_bias
from pipeline.parallel import by_blocks


@dataclass(frozen=True)
class Preparation:
    transform: str
    arrays: dict[str, np.ndarray]

    @classmethod
    def fit(
        cls, X: np.ndarray, standardize: bool, transform: dict[str, Any], seed: int
    ) -> "Preparation":
        """X must hold training rows only."""
        arrays = {}
        if standardize:
            varies = np.ptp(X, axis=0) > 0
            arrays["mean"] = X.mean(axis=0, dtype=float).astype(X.dtype)
            arrays["scale"] = np.where(varies, X.std(axis=0, dtype=float), 1).astype(X.dtype)
            X = (X - arrays["mean"]) / arrays["scale"]
        arrays |= find("transform", transform["name"]).fit(X, seed, **options_of(transform))
        return cls(transform["name"], arrays)

    def __call__(self, X: np.ndarray) -> np.ndarray:
        apply = find("transform", self.transform).apply

        def block(rows: np.ndarray) -> np.ndarray:
            with np.errstate(over="ignore", invalid="ignore"):
                if "mean" in self.arrays:
                    rows = (rows - self.arrays["mean"]) / self.arrays["scale"]
                Z = with_bias(apply(rows, self.arrays))
            if not max(Z.max(initial=0), -Z.min(initial=0)) < np.finfo(Z.dtype).max ** 0.3:
                raise PocketlineError(
                    "The features are too large to multiply without overflow. "
                    "Set standardize=true, or lower transform.degree."
                )
            return Z

        return by_blocks(block, X)
