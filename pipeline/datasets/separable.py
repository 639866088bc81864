"""The target is a line through two random points, so PLA must converge."""

from pathlib import Path

import numpy as np

from pipeline.datasets.dataset import Dataset
from pipeline.datasets.synthetic import Seed, Size, Target, draw

CLASSES = ("above", "below")
SYNTHETIC = True


def target_weights(seed: int) -> np.ndarray:
    p, q = sorted(np.random.default_rng([seed, 0]).uniform(-1, 1, (2, 2)).tolist())
    normal = np.array([p[1] - q[1], q[0] - p[0]])
    return np.array([-normal @ p, *normal])


def line(seed: int) -> Target:
    w = target_weights(seed)
    return lambda X: w[0] + X @ w[1:] > 0


def load(downloads: Path, *, size: Size, test_size: Size, seed: Seed) -> Dataset:
    return draw(line(seed), CLASSES, (size, test_size), 0, seed)
