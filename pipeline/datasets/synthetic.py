"""What the synthetic sets share: points uniform on [−1, 1]², labelled by a known target."""

from collections.abc import Callable
from typing import Annotated

import numpy as np
from annotated_types import Ge, Interval

from pipeline.datasets.dataset import Dataset, Rows, Schema

Size = Annotated[int, Interval(ge=2, le=10_000_000)]
Seed = Annotated[int, Ge(0)]
Noise = Annotated[float, Interval(ge=0, le=0.5)]
Target = Callable[[np.ndarray], np.ndarray]
"""Whether each point belongs to the first class."""


def draw(
    target: Target, classes: tuple[str, str], sizes: tuple[int, int], noise: float, seed: int
) -> Dataset:
    """Training and test rows, with the share `noise` of the labels of each flipped."""

    def rows(count: int, stream: int) -> Rows:
        X = np.random.default_rng([seed, stream]).uniform(-1, 1, (count, 2))
        return Rows(X, (~target(X)).astype(int))

    train, test = rows(sizes[0], 1), rows(sizes[1], 2)
    if noise:
        rng = np.random.default_rng([seed, 3])
        for y in (train.y, test.y):
            y[rng.choice(len(y), round(noise * len(y)), replace=False)] ^= 1
    return Dataset(train, test, Schema(list(classes), ["x₁", "x₂"]))
