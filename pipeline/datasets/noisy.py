"""The separable set with a few labels flipped, so PLA never settles."""

from pathlib import Path

from pipeline.datasets import separable
from pipeline.datasets.dataset import Dataset
from pipeline.datasets.synthetic import Noise, Seed, Size, draw

CLASSES = separable.CLASSES
SYNTHETIC = True


def load(downloads: Path, *, size: Size, test_size: Size, noise: Noise, seed: Seed) -> Dataset:
    """Return the points of `separable`, with the share `noise` of their labels flipped."""
    target = separable.random_line(seed)
    return draw(target, CLASSES, size=size, test_size=test_size, noise=noise, seed=seed)
