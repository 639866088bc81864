"""What the synthetic sets share: points uniform on [−1, 1]², labelled by a known target."""

from collections.abc import Callable
from typing import Annotated

import numpy as np
from annotated_types import Ge, Interval

from pipeline.datasets.dataset import Dataset, Rows, Schema

Size = Annotated[int, Interval(ge=2, le=10_000_000)]
Seed = Annotated[int, Ge(0)]
Target = Callable[[np.ndarray], np.ndarray]
"""Whether each point belongs to the first class."""


def draw(target: Target, classes: tuple[str, str], size: int, test_size: int, seed: int) -> Dataset:
    def rows(count: int, stream: int) -> Rows:
        X = np.random.default_rng([seed, stream]).uniform(-1, 1, (count, 2))
        return Rows(X, np.where(target(X), 0, 1))

    return Dataset(rows(size, 1), rows(test_size, 2), Schema(list(classes), ["x₁", "x₂"]))
