"""What the synthetic sets share: points uniform on [−1, 1]², labelled by a known target."""

from collections.abc import Callable
from typing import Annotated

import numpy as np
from annotated_types import Ge, Interval

from pipeline.datasets.dataset import Dataset, Rows, Schema

Size = Annotated[int, Interval(ge=2, le=10_000_000)]
Seed = Annotated[int, Ge(0)]
Noise = Annotated[float, Interval(ge=0, le=0.5)]
TargetFunction = Callable[[np.ndarray], np.ndarray]
"""Says whether each point belongs to the first class."""


def draw(
    target: TargetFunction,
    classes: tuple[str, str],
    *,
    size: int,
    test_size: int,
    noise: float,
    seed: int,
) -> Dataset:
    """Return training and test rows, with the share `noise` of the labels of each flipped.

    Each use of the seed has a random stream of its own, so one size does not change the other rows.
    """
    train = _draw_rows(target, size, np.random.default_rng([seed, 1]))
    test = _draw_rows(target, test_size, np.random.default_rng([seed, 2]))
    if noise:
        rng = np.random.default_rng([seed, 3])
        for y in (train.y, test.y):
            flipped = rng.choice(len(y), round(noise * len(y)), replace=False)
            y[flipped] = 1 - y[flipped]
    return Dataset(train, test, Schema(list(classes), ["x₁", "x₂"]))


def _draw_rows(target: TargetFunction, count: int, rng: np.random.Generator) -> Rows:
    X = rng.uniform(-1, 1, (count, 2))
    return Rows(X, np.where(target(X), 0, 1))
