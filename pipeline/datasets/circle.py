"""The target is the circle x₁² + x₂² = 0.6: no line fits it, and degree 2 does."""

from pathlib import Path

from pipeline.datasets.dataset import Dataset
from pipeline.datasets.synthetic import Noise, Seed, Size, draw

CLASSES = ("inside", "outside")
SYNTHETIC = True


def load(downloads: Path, *, size: Size, test_size: Size, noise: Noise, seed: Seed) -> Dataset:
    return draw(lambda X: (X**2).sum(axis=1) < 0.6, CLASSES, (size, test_size), noise, seed)
