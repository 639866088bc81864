"""The separable set with a few labels flipped, so PLA never settles."""

from pathlib import Path
from typing import Annotated

import numpy as np
from annotated_types import Interval

from pipeline.datasets import separable
from pipeline.datasets.dataset import Dataset
from pipeline.datasets.synthetic import Seed, Size

CLASSES = separable.CLASSES


def load(
    downloads: Path,
    *,
    size: Size,
    test_size: Size,
    noise: Annotated[float, Interval(ge=0, le=0.5)],
    seed: Seed,
) -> Dataset:
    data = separable.load(downloads, size=size, test_size=test_size, seed=seed)
    rng = np.random.default_rng([seed, 3])
    for y in (data.train.y, data.test.y):
        y[rng.choice(len(y), round(noise * len(y)), replace=False)] ^= 1
    return data
