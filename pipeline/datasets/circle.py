"""The target is the circle x₁² + x₂² = 0.6: no line fits it, and degree 2 does."""

from pathlib import Path

import numpy as np

from pipeline.datasets.dataset import Dataset
from pipeline.datasets.synthetic import Noise, Seed, Size, draw

CLASSES = ("inside", "outside")
SYNTHETIC = True


def load(downloads: Path, *, size: Size, test_size: Size, noise: Noise, seed: Seed) -> Dataset:
    """Return random points, labelled by whether they are inside the circle."""
    return draw(_is_inside, CLASSES, size=size, test_size=test_size, noise=noise, seed=seed)


def _is_inside(X: np.ndarray) -> np.ndarray:
    return (X**2).sum(axis=1) < 0.6
