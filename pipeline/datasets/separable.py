"""The target is a line through two random points, so PLA must converge."""

from pathlib import Path

import numpy as np

from pipeline.datasets.dataset import Dataset
from pipeline.datasets.synthetic import Seed, Size, TargetFunction, draw

CLASSES = ("above", "below")
SYNTHETIC = True


def load(downloads: Path, *, size: Size, test_size: Size, seed: Seed) -> Dataset:
    """Return random points, labelled by their side of a random line."""
    return draw(random_line(seed), CLASSES, size=size, test_size=test_size, noise=0, seed=seed)


def random_line(seed: int) -> TargetFunction:
    """Return the function that says which points are above this seed's line."""
    w = target_weights(seed)
    return lambda X: w[0] + X @ w[1:] > 0


def target_weights(seed: int) -> np.ndarray:
    """Return the weights of this seed's line, the bias first. They are positive above it."""
    points = np.random.default_rng([seed, 0]).uniform(-1, 1, (2, 2))
    left, right = sorted(points.tolist())
    normal = np.array([left[1] - right[1], right[0] - left[0]])
    return np.array([-normal @ left, *normal])
