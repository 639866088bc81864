"""Dealing the training rows into folds for cross-validation."""

from typing import Literal

import numpy as np

from pipeline.errors import PocketlineError

Folds = int | Literal["loo"]
"""A number of folds, or "loo" to leave each row out in turn. 0 means no cross-validation."""


def assign_folds(labels: np.ndarray, stratified: bool, folds: Folds, seed: int) -> np.ndarray:
    """Return each row's fold. The rows of each class are shuffled, and dealt out in turn."""
    if folds == "loo":
        return np.arange(len(labels))
    if folds > len(labels):
        raise PocketlineError(
            f"folds={folds} is more than its {len(labels)} training rows. Use fewer, or folds=loo."
        )
    order = np.random.default_rng([seed, 4]).permutation(len(labels))
    if stratified:
        order = order[labels[order].argsort(kind="stable")]
    return order.argsort() % folds
